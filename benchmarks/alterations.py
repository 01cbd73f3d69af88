"""What cameras, lamps and gloves do to a photo. Each takes the image, the hand's box and a random generator."""

from collections.abc import Callable

import cv2
import numpy as np

from signloop.calibration.skin import SKIN

Rng = np.random.Generator
Alteration = Callable[[np.ndarray, np.ndarray, Rng], np.ndarray]
_FRAME, _FAR_HAND_PX = (720, 1280), 45


def _grey(image: np.ndarray, box: np.ndarray, rng: Rng) -> np.ndarray:
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


def _blue(image: np.ndarray, box: np.ndarray, rng: Rng) -> np.ndarray:
    """Whatever has the colour of skin takes that of a nitrile glove, and keeps its shading."""
    share = cv2.GaussianBlur(SKIN.mask(image).astype(np.float32), (0, 0), 1.0)[..., None]
    return image + share * (_grey(image, box, rng) * np.array([1.35, 0.8, 0.3]) - image)


def _smeared(image: np.ndarray, box: np.ndarray, rng: Rng) -> np.ndarray:
    return cv2.blur(image, (15, 1))


def _far(image: np.ndarray, box: np.ndarray, rng: Rng) -> np.ndarray:
    """On the photo's mean colour. `box` is moved in place to where the hand now is."""
    scale = _FAR_HAND_PX / (box[2:] - box[:2]).max()
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    frame = np.full((*_FRAME, 3), image.mean(axis=(0, 1)), np.uint8)
    top, left = rng.integers(np.subtract(_FRAME, small.shape[:2]))
    frame[top : top + small.shape[0], left : left + small.shape[1]] = small
    box[:] = scale * box + (left, top) * 2
    return frame


def _radii(image: np.ndarray, middle: np.ndarray) -> np.ndarray:
    """Each pixel's distance from `middle`, in the image's longer sides."""
    ys, xs = np.indices(image.shape[:2])
    return np.hypot(xs - middle[0], ys - middle[1])[..., None] / max(image.shape)


def _blinds(image: np.ndarray, box: np.ndarray, rng: Rng) -> np.ndarray:
    ys, xs = np.indices(image.shape[:2])
    wave = np.sin((ys + 0.3 * xs) * 8 * np.pi / (box[2:] - box[:2]).max() + rng.uniform(0, 6))
    return image * (0.7 + 0.3 * (3 * wave).clip(-1, 1))[..., None]


def _flare(image: np.ndarray, box: np.ndarray, rng: Rng) -> np.ndarray:
    return image + np.array([150, 190, 220]) * np.exp(-((_radii(image, box[:2]) / 0.3) ** 2))


def _dead_pixels(image: np.ndarray, box: np.ndarray, rng: Rng) -> np.ndarray:
    draws = rng.random((*image.shape[:2], 1))
    return np.where(draws < 0.02, 0, np.where(draws > 0.98, 255, image))


def _sheared(image: np.ndarray, box: np.ndarray, rng: Rng) -> np.ndarray:
    shear = np.array([(1, 0.25, -0.125 * (box[1] + box[3])), (0, 1, 0)])
    return cv2.warpAffine(image, shear, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def _rain(image: np.ndarray, box: np.ndarray, rng: Rng) -> np.ndarray:
    streaks = np.zeros_like(image)
    for x, y in rng.integers(image.shape[1::-1], size=(image.size // 1200, 2)).tolist():
        cv2.line(streaks, (x, y), (x + 4, y + 18), (110, 110, 110), 1, cv2.LINE_AA)
    return cv2.add(image, streaks)


# All but the last are from public bug reports about MediaPipe. The networks were trained on their like.
REPORTED: dict[str, Alteration] = {
    "none": lambda image, box, rng: image,
    "grey": _grey,
    "dark: times 0.15, with noise": lambda image, box, rng: 0.15 * image + rng.normal(0, 3, image.shape),
    "glare: times 2": lambda image, box, rng: 2.0 * image,
    "blue, as a nitrile glove": _blue,
    "15 px of motion blur": _smeared,
    "45 px in a 720p frame": _far,
    "shadows of blinds": _blinds,
}
UNTRAINED: dict[str, Alteration] = {
    "fog": lambda image, box, rng: image + (220.0 - image) * (0.5 + 0.4 * _radii(image, np.zeros(2))).clip(0, 0.9),
    "lens flare": _flare,
    "8 levels a colour": lambda image, box, rng: image // 32 * 32 + 16,
    "4% dead pixels": _dead_pixels,
    "rolling shutter": _sheared,
    "rain": _rain,
}


def altered(alteration: Alteration, image: np.ndarray, box: np.ndarray, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """The image, and the hand's box in it."""
    box = np.array(box, np.float64)
    result = alteration(image, box, rng)
    return result if result.dtype == np.uint8 else result.round().clip(0, 255).astype(np.uint8), box
