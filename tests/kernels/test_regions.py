import numpy as np
import pytest

from signloop.kernels.regions import merge_regions, pixel_bins, segment, sorted_edges


def patches(seed):
    rng = np.random.default_rng(seed)
    return (rng.integers(200, size=(4, 5, 3)).repeat(5, 0).repeat(5, 1) + rng.integers(25, size=(20, 25, 3))).astype(
        np.uint8
    )


def plain_segments(edges, pixels, scale):
    region, heaviest = {pixel: {pixel} for pixel in range(pixels)}, dict.fromkeys(range(pixels), 0)
    for a, b, steps in edges.tolist():
        if region[a] is not region[b] and all(steps <= heaviest[p] + 4 * scale / len(region[p]) for p in (a, b)):
            joined = region[a] | region[b]
            region |= dict.fromkeys(joined, joined)
            heaviest |= dict.fromkeys(joined, steps)
    return {frozenset(members) for members in region.values()}


@pytest.mark.parametrize("seed", range(4))
def test_segments_are_felzenszwalb_s(seed):
    image = patches(seed)
    edges, flat = sorted_edges(image), image.reshape(-1, 3).astype(float)
    assert len({(a, b) for a, b, _ in edges.tolist()}) == 2 * 500 - 45
    np.testing.assert_array_equal(
        edges[:, 2], np.sort((4 * np.linalg.norm(flat[edges[:, 0]] - flat[edges[:, 1]], axis=1)).astype(int))
    )
    regions = segment(edges, 500, 64.0, 1)
    assert {frozenset(np.flatnonzero(regions == r).tolist()) for r in set(regions)} == plain_segments(edges, 500, 64)
    assert np.bincount(segment(edges, 500, 64.0, 30)).min() >= 30


@pytest.mark.parametrize("seed", range(4))
def test_each_merge_joins_two_earlier_boxes_and_the_last_is_the_image(seed):
    image = patches(seed)
    regions = segment(sorted_edges(image), 500, 64.0, 5).reshape(20, 25)
    boxes, first = merge_regions(regions, pixel_bins(image), np.ones(4)), regions.max() + 1
    assert len(boxes) == 2 * first - 1
    assert boxes[-1].tolist() == [0, 0, 25, 20]
    for new in range(first, len(boxes)):
        low, high = boxes[:new, :2], boxes[:new, 2:]
        unions = np.concatenate([np.minimum(low[:, None], low), np.maximum(high[:, None], high)], axis=-1)
        assert (unions == boxes[new]).all(axis=-1).any()


def test_the_neighbours_of_one_colour_merge_first():
    image = np.array([[(0, 0, 0), (200, 90, 0), (200, 90, 0), (0, 250, 250)]], np.uint8).repeat(6, 0).repeat(6, 1)
    regions = (np.indices((6, 24))[1] // 6).astype(np.int32)
    assert merge_regions(regions, pixel_bins(image), np.array([1.0, 0, 0, 0]))[4].tolist() == [6, 0, 18, 6]


def test_a_single_pixel_is_one_region():
    dot = np.zeros((1, 1, 3), np.uint8)
    regions = segment(sorted_edges(dot), 1, 50.0, 20).reshape(1, 1)
    assert merge_regions(regions, pixel_bins(dot), np.ones(4)).tolist() == [[0, 0, 1, 1]]
