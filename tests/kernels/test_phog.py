import numpy as np
import pytest

from signloop.kernels.phog import VALUES, cell_contrasts, orientation_sums, phog, rbf_decision


@pytest.mark.parametrize("seed", range(4))
def test_phog_is_the_pyramid_of_each_cell_s_own_histogram(seed):
    rng = np.random.default_rng(seed)
    (dx, dy), edges = (
        rng.integers(-300, 300, (2, 30, 40)).astype(np.int16),
        rng.integers(2, size=(30, 40), dtype=np.uint8),
    )
    apart = (np.arctan2(dy, dx, dtype=float)[..., None] * 9 / np.pi - np.arange(9) + 4.5) % 9 - 4.5
    votes = ((1 - np.abs(apart)).clip(0) * (edges * np.hypot(dx, dy, dtype=float) ** 0.5)[..., None])[3:27, 5:21]
    levels = [votes.reshape(n, 24 // n, n, 16 // n, 9).sum(axis=(1, 3)).ravel() for n in (1, 2, 4)]
    (found,) = phog(orientation_sums(dx, dy, edges), np.array([(5.0, 3, 21, 27)]))
    assert len(found) == VALUES == 189
    np.testing.assert_allclose(found**2, np.concatenate(levels) / votes.sum(), atol=1e-5)


def test_a_box_with_no_edge_or_outside_the_image_gives_zeros():
    flat = np.zeros((9, 9), np.int16)
    assert not phog(
        orientation_sums(flat, flat, flat.astype(np.uint8)), np.array([(0.0, 0, 9, 9), (-50, 40, -9, 99)])
    ).any()


def test_cell_contrasts_are_the_cells_means_about_the_box_s():
    image = np.random.default_rng(0).integers(256, size=(30, 40), dtype=np.uint8)
    sums = np.pad(image.cumsum(0, np.int32).cumsum(1, np.int32), (1, 0))
    inside, half_out, outside = cell_contrasts(sums, np.array([(4.0, 3, 28, 21), (-6, 0, 6, 12), (50, 50, 60, 60)]))
    wanted = image[3:21, 4:28].reshape(6, 3, 6, 4).mean(axis=(1, 3)).ravel() - image[3:21, 4:28].mean()
    np.testing.assert_allclose(inside, wanted / (np.linalg.norm(wanted) + 12), atol=1e-5)
    assert (half_out.reshape(6, 6).any(axis=0).tolist(), outside.any()) == ([False] * 3 + [True] * 3, False)


def test_the_decision_is_scikit_learn_s():
    svm, rng = pytest.importorskip("sklearn.svm"), np.random.default_rng(0)
    rows = rng.random((200, 12), np.float32)
    model = svm.SVC(gamma=0.7).fit(rows[:150], rows[:150, 0] > rows[:150, 1])
    found = rbf_decision(
        rows[150:], model.support_vectors_.astype(np.float32), model.dual_coef_[0].copy(), model.intercept_[0], 0.7
    )
    np.testing.assert_allclose(found, model.decision_function(rows[150:]), atol=1e-4)
