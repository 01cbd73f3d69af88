"""Which stage of `skin-cnn` loses, and its masks by skin tone: python -m benchmarks.skin_stages DATA [PROTOCOL...]."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from pycocotools import mask as coco_masks

from benchmarks.accuracy import main
from benchmarks.gestures import split
from signloop.calibration.skin import SKIN
from signloop.edge import load_pack
from signloop.edge.perception.engines.skin_cnn import INPUT_PX, Masking, hard_mask, network_input, soft_mask
from signloop.edge.perception.images import cut, grey, shrunk
from signloop.edge.perception.loading.pose import load_pose_engine
from signloop.edge.perception.regions import box_of, square
from signloop.edge.sources.image import read_colour
from signloop.training.gestures.photos import read_photo
from signloop.training.gestures.published import skin_examples, teach_classifier
from signloop.training.gestures.published_networks import SkinCnn
from signloop.training.hands.masking import masked
from signloop.training.hands.photos import Hand, Photo
from signloop.training.loop import as_function, open_trainer
from signloop.training.masks.sets import load_mask_set

_INPUTS: dict[str, Masking] = {
    "the paper's hard mask": hard_mask,
    "plain grey": lambda image, _: (grey(shrunk(image, (INPUT_PX, INPUT_PX)))[..., None], None),
    "grey and the adapted mask": soft_mask,
}
_UPDATES, _WIDTH, _RATE = 350, 8, 0.05
# The individual typology angle's usual bounds, in degrees, between dark or brown, tan or intermediate, and light.
_TONES = {"dark": (-90, 10), "middle": (10, 41), "light": (41, 90)}


def inputs(data: Path) -> None:
    """A small network on each input, in float, scored on a fifth of marcel's train split."""
    photos = [read_photo([entry]) for entry in np.random.default_rng(1).permutation(split(data / "marcel", "train"))]
    held, taught = photos[: len(photos) // 5], photos[len(photos) // 5 :]
    labels = sorted({photo.labels[0] for photo in photos})
    for name, masking in _INPUTS.items():
        images = network_input(np.stack([masking(photo.image, SKIN)[0] for photo in held]))
        with open_trainer(0, "cpu", False) as trainer:
            torch.manual_seed(0)
            network = SkinCnn(len(labels), _WIDTH, images.shape[-1], 2)
            teach_classifier(network, skin_examples(taught, labels, SKIN, masking), _UPDATES, _RATE, trainer)
        read = as_function(network, trainer.device)(images).argmax(axis=1)
        print(f"{name}: {np.mean(read == [labels.index(photo.labels[0]) for photo in held]):.1%}", flush=True)


def _hgr(data: Path) -> Iterator[np.ndarray]:
    for one in load_mask_set(data / "hgr_masks").split("test"):
        mask = coco_masks.decode([outline.rle for outline in one.outlines]).max(axis=2)
        yield shrunk(np.dstack([one.image(), 255 * mask]), (INPUT_PX, INPUT_PX))


def _hagrid(data: Path) -> Iterator[np.ndarray]:
    """A square around each hand, with a mask that is model-labelled from its landmarks."""
    engine = load_pose_engine(load_pack("gestures"))
    for entry in split(data / "hagrid_crops", "test"):
        image = read_colour(entry.path)
        for seen in engine.read_still(image)[:1]:
            hand, sides = Hand(box_of(seen.landmarks), landmarks=seen.landmarks), np.array(image.shape[1::-1])
            middle, side = square(hand.box, 2.5)
            side = min(side, *sides)
            yield cut(masked(Photo("", image, [hand])).image, middle.clip(side / 2, sides - side / 2), side, INPUT_PX)


def _show_masks(title: str, images: Iterable[np.ndarray], reach_px: int) -> None:
    """Only what lies within `reach_px` of the true mask counts."""
    rows = []
    for both in images:
        image, true = np.ascontiguousarray(both[..., :3]), both[..., 3] > 127
        near = cv2.dilate(true.astype(np.uint8), np.ones((2 * reach_px + 1,) * 2)) > 0
        lightness, _, yellow = np.median(cv2.cvtColor(image / np.float32(255), cv2.COLOR_BGR2Lab)[true], axis=0)
        masks = [near & (False if one is None else one > 0) for one in (SKIN.mask(image), soft_mask(image, SKIN)[1])]
        angle = np.degrees(np.arctan2(lightness - 50, max(yellow, 1)))
        rows.append((angle, *((mask & true).sum() / (mask | true).sum() for mask in masks)))
    angles, ious = np.array(rows)[:, 0], np.array(rows)[:, 1:]
    for tone, (low, high) in _TONES.items():
        if len(own := ious[(low < angles) & (angles <= high)]):
            print(f"{title}, {len(own)} {tone}: IoU", "{:.2f} fixed, {:.2f} adapted".format(*own.mean(axis=0)))


def tones(data: Path) -> None:
    _show_masks("hgr_masks", _hgr(data), INPUT_PX)
    # Faces and arms are skin too, but these masks lack them.
    _show_masks("hagrid_crops", _hagrid(data), 6)


if __name__ == "__main__":
    main(__doc__, inputs, tones)
