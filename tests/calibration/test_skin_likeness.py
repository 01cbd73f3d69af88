"""The skin ellipse, refitted to the hand in view."""

import cv2
import numpy as np
import pytest

from signloop.calibration.skin import SKIN


def disc(skin, wall):
    is_hand = cv2.circle(np.zeros((64, 64), np.uint8), (32, 34), 16, 1, -1) > 0
    image = np.where(is_hand[..., None], skin, wall) + np.random.default_rng(0).normal(0, 2, (64, 64, 3))
    return image.astype(np.uint8), is_hand


def iou(mask, is_hand):
    return (mask & is_hand).sum() / (mask | is_hand).sum()


@pytest.mark.parametrize(
    ("skin", "wall"),
    [((110, 130, 190), (150, 175, 205)), ((36, 40, 44), (150, 120, 90)), ((112, 132, 136), (140, 150, 110))],
    ids=["a wall like skin", "dark skin", "green light"],
)
def test_the_refitted_ellipse_finds_a_hand_that_the_fixed_one_does_not(skin, wall):
    image, is_hand = disc(skin, wall)
    assert iou(SKIN.mask(image) > 0, is_hand) < 0.5 < 0.95 < iou(SKIN.likeness(image) > 127, is_hand)


def test_a_grey_image_and_a_blue_glove_have_no_skin():
    assert SKIN.likeness(np.full((64, 64, 3), 90, np.uint8)) is None
    assert SKIN.likeness(disc((200, 120, 40), (120, 110, 90))[0]) is None


@pytest.mark.parametrize("shape", [(1, 1), (3, 50), (64, 64)])
def test_an_image_of_one_skin_colour_is_all_skin(shape):
    assert SKIN.likeness(np.full((*shape, 3), (110, 130, 190), np.uint8)).min() == 255
