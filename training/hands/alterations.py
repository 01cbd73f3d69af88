"""What gloves, lamps and cameras do to a picture of a hand. It works on uint8, since it shares a core with training."""

import math
from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from signloop.edge.perception.regions import turning
from signloop.training.hands.masking import finger_px

Rng = np.random.Generator
_NOISE_PX = 1280
# The exposure is dark, glaring or usual.
_GAINS, _GAIN_SHARES = ((0.08, 0.35), (1.4, 2.7), (0.7, 1.15)), (0.11, 0.24, 0.65)
_LUMA = np.array([0.114, 0.587, 0.299])
_LEVELS = np.arange(256) / 255


def blend(below: np.ndarray, above: np.ndarray, cover: np.ndarray) -> np.ndarray:
    """`cover` runs from 0 to 1."""
    return cv2.blendLinear(below, above, 1 - cover, cover)


def draw_line(image: np.ndarray, points: np.ndarray, colour: Sequence[float], width_px: float) -> None:
    cv2.polylines(image, [np.rint(points).astype(np.int32)], False, colour, int(width_px) + 1)


def cloth_colour(rng: Rng) -> np.ndarray:
    if rng.random() < 0.45:
        return rng.choice((35, 60, 130, 200, 225)) * rng.uniform(0.92, 1.08, 3)
    return rng.uniform(20, 235, 3)


def gloved(image: np.ndarray, mask: np.ndarray, landmarks: np.ndarray, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """The image and the mask with a glove on the hand. It keeps the hand's shading, and may be thicker."""
    radius, size = finger_px(landmarks), image.shape[1::-1]
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.float32)
    padding = rng.uniform(0.15, 0.6) * radius if rng.random() < 0.45 else 0.0
    # Dividing by the blurred mask carries the hand's own shades outwards, and leaves the background's out.
    sigma = max(padding, rng.uniform(0.05, 0.3) * radius, 0.4)
    spread = cv2.GaussianBlur(mask, (0, 0), sigma) + 1e-4
    shade = cv2.GaussianBlur(grey * mask, (0, 0), sigma) / spread / (float((grey * mask).sum() / (mask.sum() + 1)) + 1)
    shade = 1 + (shade - 1) * np.float32(rng.uniform(0.4, 1.6))
    if padding:
        shade *= 0.7 + 0.4 * spread
    mask = ((spread - 0.1) * 6).clip(0, 1) if padding else (2 * mask).clip(0, 1)
    for cell_px in (rng.uniform(1, 2.5), radius * rng.uniform(0.4, 1.5)):
        shade += _ripples(rng, size, cell_px) * np.float32(0.2 * rng.random() ** 2)
    colour, trim = cloth_colour(rng).tolist(), cloth_colour(rng).tolist()
    cloth, points = np.empty_like(image), landmarks.astype(np.int32)
    cv2.rectangle(cloth, (0, 0), size, colour, cv2.FILLED)
    if rng.random() < 0.25:
        for tip in landmarks[1:].reshape(5, 4, 2)[:, -int(rng.integers(2, 4)) :]:
            draw_line(cloth, tip, trim, 3 * radius)
    if rng.random() < 0.25:
        cv2.fillConvexPoly(cloth, cv2.convexHull(points[rng.choice(21, 5)]), trim)
    if rng.random() < 0.5:
        cuff = landmarks[0] + np.outer((0.1, rng.uniform(0.2, 0.6)), landmarks[0] - landmarks[9])
        draw_line(mask, cuff, (1,), rng.uniform(5, 7) * radius)
        shade = np.where(spread < 0.05, np.float32(0.85), shade)
    return blend(image, cv2.multiply(cloth, cv2.merge([shade] * 3), dtype=cv2.CV_8U), mask), mask


def filmed(image: np.ndarray, rng: Rng, hand_px: float, least_hand_px: float) -> np.ndarray:
    """As another camera would give it in another light. A hand keeps at least `least_hand_px` of detail."""
    size = image.shape[1::-1]
    image = cv2.transform(image, _colour_matrix(rng))
    if rng.random() < 0.25:
        light = np.exp(_ripples(rng, size, hand_px * rng.uniform(0.4, 1.5)) * np.float32(rng.uniform(0.1, 0.45)))
        image = cv2.multiply(image, cv2.merge([light] * 3), dtype=cv2.CV_8U)
    if rng.random() < 0.13:
        image = _shadowed(image, hand_px, rng)
    if rng.random() < 0.25:
        image = _streaked(image, hand_px * rng.uniform(0.03, 0.24), rng.uniform(0, math.pi))
    gain = rng.uniform(*_GAINS[rng.choice(len(_GAINS), p=_GAIN_SHARES)])
    # Glare must leave something to see.
    gain = min(gain, 400 / (cv2.mean(image)[1] + 1))
    lift = rng.uniform(0, 0.3) * (gain > 1 and rng.random() < 0.4)
    image = cv2.LUT(image, (255 * (gain * _LEVELS ** np.exp(rng.normal(0, 0.22)) + lift)).clip(0, 255).astype(np.uint8))
    if rng.random() < 0.25 and 0.7 * hand_px > least_hand_px:
        scale = rng.uniform(least_hand_px / hand_px, 0.7)
        image = cv2.resize(cv2.blur(image, (int(1 / scale) | 1,) * 2), None, fx=scale, fy=scale)
    if gain < 0.4 or rng.random() < 0.25:
        noise = _patch(rng, image.shape[1::-1])
        image = cv2.addWeighted(image, 1, noise, rng.uniform(0.5, 6 if gain < 0.4 else 9), 0, dtype=cv2.CV_8U)
    if rng.random() < 0.12:
        _, packed = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(15, 70))))
        image = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
    return cv2.resize(image, size)


def _colour_matrix(rng: Rng) -> np.ndarray:
    """Grey or infrared, other hues, or only another white balance and saturation."""
    kind = rng.random()
    if kind < 0.2:
        return np.tile(_LUMA if rng.random() < 0.7 else rng.dirichlet((1, 1, 2)), (3, 1))
    saturation = rng.uniform(0.4, 1.4)
    matrix = saturation * np.eye(3) + (1 - saturation) * _LUMA
    if kind < 0.42:
        return matrix[rng.permutation(3)] * np.exp(rng.normal(0, 0.25, (3, 1))).clip(0, 1.3)
    return matrix * np.exp(rng.normal(0, 0.06, (3, 1)))


def _shadowed(image: np.ndarray, hand_px: float, rng: Rng) -> np.ndarray:
    """The sun casts hard shadows: patches under leaves, and long ones behind railings."""
    side = max(image.shape)
    cells = (2 * side / (hand_px * rng.uniform(0.08, 0.6)) / np.array([1, 30 ** rng.random()])).astype(int) + 2
    turn = turning(rng.uniform(0, math.pi)) / (2 * side)
    place = (cells[:, None] - 1) * np.column_stack([turn, 0.5 - turn.sum(axis=1) * side / 2])
    pattern = np.ascontiguousarray(_patch(rng, tuple(cells))[..., 0])
    waves = cv2.warpAffine(pattern, place, image.shape[1::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    light = 1 - np.float32(rng.uniform(0.25, 0.65)) * (4 * waves + 0.5).clip(0, 1)
    return cv2.multiply(image, cv2.merge([light] * 3), dtype=cv2.CV_8U)


def _streaked(image: np.ndarray, length_px: float, angle_rad: float) -> np.ndarray:
    reach = max(round(length_px / 2), 1)
    kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
    draw_line(kernel, reach + np.outer((-reach, reach), (math.cos(angle_rad), math.sin(angle_rad))), (1,), 0)
    # OpenCV turns to Fourier transforms for large kernels, so shifted copies are quicker.
    wide, (height, width) = cv2.copyMakeBorder(image, reach, reach, reach, reach, cv2.BORDER_REPLICATE), image.shape[:2]
    total = np.zeros(image.shape, np.uint16)
    for top, left in np.argwhere(kernel):
        np.add(total, wide[top : top + height, left : left + width], out=total)
    return cv2.convertScaleAbs(total, alpha=1 / kernel.sum())


@cache
def _noise() -> np.ndarray:
    return np.random.default_rng(0).standard_normal((_NOISE_PX, _NOISE_PX, 3), np.float32)


def _patch(rng: Rng, size: tuple[int, ...]) -> np.ndarray:
    left, top = rng.integers(_NOISE_PX - max(size), size=2)
    return _noise()[top : top + size[1], left : left + size[0]]


def _ripples(rng: Rng, size: tuple[int, ...], cell_px: float) -> np.ndarray:
    cells = tuple(int(side / max(cell_px, 1)) + 2 for side in size)
    return cv2.resize(np.ascontiguousarray(_patch(rng, cells)[..., 0]), size)
