"""Training on rendered depth."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import filmed, said, signed
from trained import recogniser_of

from signloop.edge import InputError, save_clip
from signloop.edge.perception.body.view import BODY, OUTPUT_SHAPE
from signloop.edge.perception.perception import Perception
from signloop.training import train_signs
from signloop.training.body.recipe import train_body

pytestmark = pytest.mark.usefixtures("few_varied_runs")


def shown(text, seed):
    return filmed(signed(text, seed=seed, fps=10, rest_s=0.3, neck=(0, -0.2, 1.8)), fine=True)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """Two words that differ only in hand shape, with depth and nothing else."""
    folder = tmp_path_factory.mktemp("depth")
    rows = ["file,glosses,split"]
    for take, text in enumerate(["one", "shaka", "one shaka", "shaka one"] * 4):
        save_clip(replace(shown(text, take + 1), joints=None, joint_names=()), folder / f"{take}.npz")
        rows.append(f"{take}.npz,{text},train")
    (folder / "index.csv").write_text("\n".join(rows))
    return folder


def test_hand_shapes_are_learnt_with_no_shape_labels(dataset):
    trained = train_signs(dataset, width=48, effort=0.5, progress=False)
    assert (trained.inputs.depth, trained.signs.hand_shape) == (True, "required")
    for seed, text in enumerate(("shaka one", "one", "shaka"), 50):
        assert said(recogniser_of(trained).read(Perception().observe_clip(shown(text, seed)))) == [text]


def test_hand_shape_can_be_left_out(dataset):
    trained = train_signs(dataset, hand_shape="off", width=8, effort=0.01, progress=False)
    assert (trained.inputs.depth, "shapes" in trained.networks) == (False, False)


def test_a_pack_to_start_from_gives_its_hand_shapes_too(dataset):
    trained = train_signs(dataset, start_from="motions", effort=0.05, progress=False)
    assert said(recogniser_of(trained).read(Perception().observe_clip(shown("shaka one", 50)))) == ["shaka one"]


@pytest.mark.parametrize(
    ("use", "cause"), [("required", "no clip shows a raised hand in depth"), ("on", "no such use")]
)
def test_hand_shape_that_cannot_be_had_is_refused(corpus, use, cause):
    with pytest.raises(InputError, match=cause):
        train_signs(corpus, hand_shape=use, progress=False)


def test_the_body_network_can_be_rebuilt():
    network = train_body(effort=0.001, progress=False).networks[BODY]
    maps = network.module(torch.from_numpy(network.samples[0])).detach().numpy()
    assert maps.shape == OUTPUT_SHAPE
    assert np.isfinite(maps).all()
