"""Skin colour and a CNN, after Yan Chao and Mu Ping'an."""

from pathlib import Path

import numpy as np

from benchmarks.gestures import skin_pack, skin_sets
from benchmarks.methods.pictures import rendered_scene
from benchmarks.methods.rows import Row, tracking_cpu
from signloop.calibration.skin import SKIN
from signloop.edge.perception.engines.skin_cnn import hard_mask, soft_mask
from signloop.training import evaluate


def row(data: Path) -> Row:
    sets = skin_sets(data)
    right = {name: f"{evaluate(skin_pack(one), one)['accuracy']:.1%}" for name, one in sets.items()}
    return Row(
        "[Skin and CNN](#skin-and-cnn)",
        "NUS-II: 98.32%. Marcel: 98.96%",
        f"Split 8:2 at random, nus2: {right['nus2 at random']}. marcel: {right['marcel at random']}",
        f"nus2: {right['nus2 by person']}",
        tracking_cpu(skin_pack(sets["nus2 by person"]), data),
    )


def stages() -> dict[str, np.ndarray]:
    image = rendered_scene()
    both = soft_mask(image, SKIN)[0]
    return {
        "Image": image,
        "The paper's input": hard_mask(image, SKIN)[0],
        "Ours: grey, 64x64": both[..., 0].copy(),
        "and the adapted mask": both[..., 1].copy(),
    }
