import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from signloop.edge.recognisers.handshape.crops import CROP_PX, crop_input, hand_crop
from signloop.kernels.hand_crop import cut_hand, hand_centre

SEEDS = st.integers(0, 2**32 - 1)
KINECT = np.array([504.0, 504.0, 319.5, 287.5])


def plain_cut(depth_mm, intrinsics, u, v, z_mm, size):
    """Sample, mend, grow until nothing changes, and keep the deepest layer that is small enough for a hand."""

    def neighbours(image):
        padded = np.pad(image, 1)
        return np.stack([padded[1:-1, :-2], padded[1:-1, 2:], padded[:-2, 1:-1], padded[2:, 1:-1]])

    offsets = (np.arange(size) - (size - 1) / 2) * 260 / size / z_mm
    columns, rows = (np.floor(at + offsets * f + 0.5).astype(int) for at, f in zip((u, v), intrinsics, strict=False))
    grid = np.pad(depth_mm, 1)[np.ix_(rows.clip(-1, len(depth_mm)) + 1, columns.clip(-1, depth_mm.shape[1]) + 1)]
    levels = int(z_mm + 0.5) + 128 - grid.astype(int)
    levels[(grid == 0) | (levels < 1) | (levels > 255)] = 0
    around = neighbours(levels)
    is_confirmed = (levels > 0) & ((around > 0) & (abs(around - levels) <= 18)).any(axis=0)
    levels = np.where(is_confirmed, levels, around.all(axis=0) * ((around.sum(axis=0) + 2) // 4))
    kept, is_smooth = levels >= 78, (abs(neighbours(levels) - levels) <= 18) & (levels > 0)
    while (grown := kept | (neighbours(kept) & is_smooth).any(axis=0)).sum() > kept.sum():
        kept = grown
    layers = (levels * (kept & (levels >= lowest)) for lowest in (1, 78, 108))
    return next((layer for layer in layers if (layer > 0).mean() <= 0.6), 0 * levels)


def mitten(palm, intrinsics=KINECT, wall_m=0.3):
    """A disc of 5 cm radius with a thumb towards +x, before a wall."""
    rows, columns = np.indices((576, 640))
    x, y = ((at - intrinsics[2 + d]) / intrinsics[d] * palm[2] - palm[d] for d, at in enumerate((columns, rows)))
    is_hand = (np.hypot(x, y) < 0.05) | ((abs(y) < 0.01) & (abs(x - 0.05) < 0.05))
    return np.rint(1000 * np.where(is_hand, palm[2], palm[2] + wall_m)).astype(np.uint16)


@given(SEEDS, st.sampled_from([7, 16, 48]))
def test_the_cut_matches_a_plain_one_on_rough_ground_and_over_the_edges(seed, size):
    rng = np.random.default_rng(seed)
    terraces = np.kron(rng.normal(rng.uniform(0, 90), 45, (6, 8)), np.ones((10, 10)))
    depth_mm = (1000 + terraces + rng.normal(0, rng.uniform(0, 12), terraces.shape)).astype(np.uint16)
    depth_mm[rng.random(depth_mm.shape) < 0.3 * rng.random() ** 2] = 0
    view = (np.append(rng.uniform(100, 300, 2), (40, 30)), *rng.normal((40, 30, 1000), (20, 15, 20)))
    assert np.array_equal(cut_hand(depth_mm, *view, size), plain_cut(depth_mm, *view, size))


@given(SEEDS)
def test_a_palm_that_is_5_cm_off_gives_the_same_metric_crop_at_any_distance(seed):
    rng = np.random.default_rng(seed)
    palm, error = np.append(rng.uniform(-0.3, 0.3, 2), 1) * rng.uniform(0.6, 3), rng.normal(size=3)
    depth_mm, tracked = mitten(palm), palm + 0.05 * error / np.linalg.norm(error)
    u, v, z_mm = hand_centre(depth_mm, KINECT, tracked)
    found = np.append((np.array([u, v]) - KINECT[2:]) / KINECT[:2], 1) * z_mm / 1000
    assert np.linalg.norm(found - palm) < 0.015
    crop = hand_crop(depth_mm, KINECT, tracked)
    assert set(np.unique(crop)) == {0, 128}
    assert (crop > 0).sum() * (0.26 / CROP_PX) ** 2 == pytest.approx(np.pi * 0.05**2 + 0.001, rel=0.1)
    assert np.array_equal(hand_crop(depth_mm, KINECT, tracked, mirror=True), crop[:, ::-1])


@pytest.mark.parametrize("wall_m", [0.075, 0.1])
def test_a_chest_just_behind_the_hand_is_left_out(wall_m):
    palm = np.array([0, 0, 1.0])
    crop = hand_crop(mitten(palm, wall_m=wall_m), KINECT, palm)
    assert crop[CROP_PX // 2, CROP_PX // 2] > 0
    assert (crop > 0).mean() < 0.15


@pytest.mark.parametrize(
    "palm",
    [(np.nan,) * 3, (np.nan, 0, 1), (np.inf, 0, 1), (0, 0, 0), (0, 0, -1), (50, 0, 1), (0, 0, 0.7), (0.4, 0, 1.3)],
    ids=["untracked", "partly so", "infinite", "at the lens", "behind it", "out of view", "in the air", "on the wall"],
)
def test_no_hand_gives_an_empty_crop(palm):
    assert not hand_crop(mitten((0, 0, 1)), KINECT, np.array(palm)).any()


def test_the_input_rises_with_nearness_from_an_empty_zero():
    inputs = crop_input(np.arange(256, dtype=np.uint8).reshape(1, 16, 16))
    assert (inputs.shape, inputs.dtype) == ((1, 1, 16, 16), np.float32)
    assert (inputs.flat[0], inputs.flat[128]) == (0, 1)
    assert (np.diff(inputs.ravel()) > 0).all()
