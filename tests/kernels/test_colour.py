import cv2
import numpy as np
import pytest

from signloop.kernels.colour import chroma, ellipse_mask, standardise

IMAGE = np.random.default_rng(0).integers(256, size=(40, 50, 3), dtype=np.uint8)


def test_chroma_is_opencv_s():
    wanted = cv2.cvtColor(IMAGE, cv2.COLOR_BGR2YCrCb).reshape(-1, 3)[:, :0:-1]
    np.testing.assert_allclose(chroma(IMAGE.reshape(-1, 3)), wanted, atol=1)


@pytest.mark.parametrize("angle", [0, 0.7, 2.6])
def test_the_mask_holds_what_lies_within_reach_of_the_two_foci(angle):
    points, focus = chroma(IMAGE.reshape(-1, 3)) - (110, 150), 40 * np.array([np.cos(angle), np.sin(angle)])
    inside = np.linalg.norm(points - focus, axis=1) + np.linalg.norm(points + focus, axis=1) <= 100
    np.testing.assert_array_equal(ellipse_mask(IMAGE, 110, 150, 50, 30, angle).ravel(), inside)


def test_standardising_takes_out_the_light_s_strength():
    bright, dim, black = standardise(np.stack([IMAGE, IMAGE // 2 + 9, 0 * IMAGE]))
    np.testing.assert_allclose(bright, (IMAGE - IMAGE.mean()) / (IMAGE.std() + 3), atol=1e-4)
    np.testing.assert_allclose(dim, bright, atol=0.1)
    assert not black.any()
