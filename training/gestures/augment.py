"""An image as another place, camera, light or skin would have given it."""

import cv2
import numpy as np

from signloop.edge.perception.images import BORDER

Rng = np.random.Generator
_GREY = np.tile([0.114, 0.587, 0.299], (3, 1))
_NOISE_PX, _DYED_SHARE = 320, 0.12
_NOISE = np.random.default_rng(0).standard_normal((_NOISE_PX, _NOISE_PX, 3), np.float32)
_LEVELS = np.arange(256) / 255


def placing(rng: Rng, source: np.ndarray, target: np.ndarray, scale: float, turn_sd_rad: float) -> np.ndarray:
    """A (2, 3) map from the point `source` to `target`: turned, stretched a little, and mirrored half the time."""
    turn, stretch = rng.normal(0, turn_sd_rad), np.exp(rng.normal(0, 0.06))
    cos, sin, flip = np.cos(turn), np.sin(turn), 1 if rng.random() < 0.5 else -1
    linear = scale * np.array([(flip * stretch * cos, -sin / stretch), (flip * stretch * sin, cos / stretch)])
    return np.column_stack([linear, target - linear @ source])


def warped(image: np.ndarray, place: np.ndarray, size: int, mirror_edges: bool = False) -> np.ndarray:
    place = place.copy()
    while abs(place[0, 0] * place[1, 1] - place[0, 1] * place[1, 0]) < 0.36 and min(image.shape[:2]) >= 8:
        half = (image.shape[1] // 2, image.shape[0] // 2)
        image = cv2.resize(image[: 2 * half[1], : 2 * half[0]], half, interpolation=cv2.INTER_AREA)
        place[:, :2] *= 2
    # Our coordinates start at the image's corner, and OpenCV's in the middle of its first pixel.
    place[:, 2] += place[:, :2].sum(axis=1) / 2 - 0.5
    edges = cv2.BORDER_REFLECT if mirror_edges else cv2.BORDER_CONSTANT
    border = BORDER if image.shape[2:] == (3,) else (0, 0, 0, 0)
    return cv2.warpAffine(image, place, (size, size), borderMode=edges, borderValue=border)


def moved_boxes(boxes: np.ndarray, place: np.ndarray) -> np.ndarray:
    """A hand fills about the ellipse in its box, so that is what is turned."""
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2 @ place[:, :2].T + place[:, 2]
    halves = np.sqrt(np.square((boxes[:, 2:] - boxes[:, :2]) / 2) @ np.square(place[:, :2].T))
    return np.hstack([middles - halves, middles + halves])


def _dyed(cut_out: np.ndarray, rng: Rng) -> np.ndarray:
    """The hand as if in a thin glove of one colour, which shows less of its shading."""
    alpha = cut_out[..., 3:] / np.float32(255)
    shade = cv2.cvtColor(cut_out, cv2.COLOR_BGRA2GRAY)[..., None] / np.float32(255)
    kept = rng.uniform(0.3, 1)
    shade = kept * shade * alpha.sum() / max(float(shade.sum()), 1e-3) + (1 - kept) * alpha
    colour = rng.uniform(40, 230) + rng.normal(0, 60, 3) * (rng.random() < 0.5)
    return np.dstack([(shade * colour).clip(0, 255).astype(np.uint8), cut_out[..., 3]])


def pasted(cut_out: np.ndarray, background: np.ndarray, rng: Rng) -> np.ndarray:
    """Now and then the hand throws a shadow on what is behind it."""
    clear = cv2.cvtColor(255 - cut_out[..., 3], cv2.COLOR_GRAY2BGR)
    if rng.random() < 0.3:
        shadow = np.roll(cv2.blur(clear, (5, 5)), rng.integers(-5, 6, 2), (0, 1))
        background = cv2.multiply(background, shadow // 3 + 170, scale=1 / 255)
    return cv2.add(cv2.cvtColor(cut_out, cv2.COLOR_BGRA2BGR), cv2.multiply(background, clear, scale=1 / 255))


def laid(cut_out: np.ndarray, background: np.ndarray, rng: Rng) -> np.ndarray:
    return pasted(_dyed(cut_out, rng) if rng.random() < _DYED_SHARE else cut_out, background, rng)


def relit(image: np.ndarray, rng: Rng, recolour: bool = True) -> np.ndarray:
    """Without `recolour` hues stay about as they are, for a method that goes by them."""
    size, kind = len(image), rng.random()
    if rng.random() < 0.25:
        image = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.4, 1.1), sigmaY=rng.uniform(0.4, 1.1))
    mix = _GREY + (np.eye(3) - _GREY) * rng.uniform(0.6, 1.3)
    if recolour and kind < 0.2:
        mix = _GREY
    elif recolour and kind < 0.3:
        mix = mix[rng.permutation(3)]
    if mix is not _GREY:
        mix = mix * np.exp(rng.normal(0, 0.08 if recolour else 0.03, (3, 1)))
    is_dark = recolour and rng.random() < 0.2
    gain = rng.uniform(0.15, 0.45) if is_dark else rng.uniform(0.65, 1.3)
    image = cv2.LUT(image, (255.4 * _LEVELS ** np.exp(rng.normal(0, 0.25))).astype(np.uint8))
    top, left = rng.integers(_NOISE_PX - size, size=2)
    noise = _NOISE[top : top + size, left : left + size]
    return cv2.addWeighted(cv2.transform(image, gain * mix), 1, noise, 7 * rng.random() ** 2, 0, dtype=cv2.CV_8U)
