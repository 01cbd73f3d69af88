"""Images with no hand in them, which have the edges and textures of rooms and ground."""

import cv2
import numpy as np

from signloop.simulation.hands.looks import Look


def background(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    """Overlapping shapes of every size, some striped, under uneven light and grain."""
    side, colourful = max(height, width), rng.random() ** 2
    image = np.full((height, width, 3), rng.integers(256), np.uint8)
    count = int(np.exp(rng.uniform(0.5, 5.5)))
    colours = rng.uniform(0, 255, (count, 1)) + colourful * rng.normal(0, 70, (count, 3)) + rng.normal(0, 8, 3)
    # Some shapes have the colour of skin, as wood and faces do.
    colours[::7] = rng.uniform(0.3, 1.1, (len(colours[::7]), 1)) * rng.normal((135, 160, 215), 12, 3)
    is_built = rng.random() < 0.5
    for number, colour in enumerate(colours.clip(0, 255).tolist()):
        centre, axes = rng.random(2) * (width, height), side * rng.uniform(0.03, 1, 2) / (1 + number) ** 0.5
        angle = rng.normal(0, 4) if is_built else rng.uniform(0, 180)
        shape = (tuple(centre), tuple(axes), angle)
        corners, kind = cv2.boxPoints(shape), rng.random()
        if kind < 0.12:
            for along in np.linspace(0, 1, rng.integers(2, 14)):
                ends = (corners[[0, 1]] + along * (corners[[3, 2]] - corners[[0, 1]])).astype(int).tolist()
                cv2.line(image, ends[0], ends[1], colour, int(rng.integers(1, 2 + side // 50)), cv2.LINE_AA)
        elif kind < (0.8 if is_built else 0.4):
            cv2.fillConvexPoly(image, corners.astype(np.int32), colour, cv2.LINE_AA)
        else:
            cv2.ellipse(image, shape, colour, cv2.FILLED, cv2.LINE_AA)
    for _ in range(rng.choice((0, 0, 1, 2, 4))):
        overgrow(image, colours[rng.integers(count, size=2)], rng)
    light = np.ones((height, width), np.float32)
    for cells in (3, 9, 27, 70):
        ripple = rng.normal(0, 0.25 * rng.random() ** (1 + cells**0.5 / 2), (cells, cells)).astype(np.float32)
        light += cv2.resize(ripple, (width, height), interpolation=cv2.INTER_CUBIC)
    return cv2.GaussianBlur(image * light[..., None], (0, 0), rng.uniform(0.3, 1.5)).clip(0, 255).astype(np.uint8)


def overgrow(image: np.ndarray, colours: np.ndarray, rng: np.random.Generator) -> None:
    """Cover a patch with mottling or winding bands in two colours, as leaves, gravel and printed cloth have."""
    size = image.shape[1::-1]

    def noise(cells: np.ndarray) -> np.ndarray:
        return cv2.resize(rng.standard_normal(cells.astype(int), np.float32), size, interpolation=cv2.INTER_CUBIC)

    cells = np.exp(rng.uniform(1.4, 3.6) + rng.uniform(-0.4, 0.4, 2))
    grain = noise(cells) + rng.random() * noise(2.5 * cells)
    grain = np.sin(rng.uniform(1, 4) * grain) if rng.random() < 0.4 else grain
    share = (0.5 + grain * np.exp(rng.uniform(-1.2, 1))).clip(0, 1)[..., None]
    patch = (share * colours[0] + (1 - share) * colours[1]).clip(0, 255).astype(np.uint8)
    np.copyto(image, patch, where=(noise(rng.uniform(2, 5, 2)) + 0.2 * grain > rng.normal(0, 0.6))[..., None])


def with_person(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A drawn head, neck and body before `image`: large patches of skin that are no hand."""
    drawn, side = image.copy(), len(image)
    head, middle = side * np.exp(rng.uniform(-2.6, -1.0)), side * rng.uniform((0.25, 0.12), (0.75, 0.55))
    look = Look.random(rng, "bare")
    skin, cloth = (rng.uniform(170, 260) * np.sqrt(colour) for colour in (look.colour, look.sleeve))
    hair = rng.uniform(0.05, 0.7) * skin

    def oval(x: float, y: float, across: float, down: float, colour: np.ndarray, turn_deg: float = 0.0) -> None:
        axes = 2 * head * np.array([across, down]) * rng.uniform(0.88, 1.12, 2)
        shape = (tuple(middle + head * np.array([x, y])), tuple(axes), turn_deg)
        cv2.ellipse(drawn, shape, colour.clip(0, 255).tolist(), cv2.FILLED, cv2.LINE_AA)

    oval(0, 5.2, 2.1, 4.0, cloth)
    for way in (-1, 1):
        oval(2.2 * way, 3.6, 0.5, 1.9, skin if rng.random() < 0.35 else 0.9 * cloth, -way * rng.uniform(0, 30))
    oval(0, 1.1, 0.42, rng.uniform(0.3, 0.9), 0.85 * skin)
    if rng.random() < 0.85:
        oval(0, rng.uniform(-0.3, 0.1), 0.85, 1.0, hair)
    oval(0, 0, 0.7, 0.95, skin)
    if rng.random() < 0.85:
        turn = rng.normal(0, 0.12)
        for way in (-1, 1):
            oval(turn + 0.29 * way, -0.08, 0.22, 0.16, 0.82 * skin)
            oval(turn + 0.29 * way, -0.08, 0.11, 0.05, 0.3 * skin)
            oval(turn + 0.3 * way, -0.27, 0.18, 0.035, hair)
        oval(1.3 * turn, 0.26, 0.13, 0.06, 0.72 * skin)
        oval(turn, 0.54, 0.25, 0.07, skin * (0.55, 0.55, 0.78))
    light = cv2.resize(
        rng.normal(1, 0.12, (5, 5)).astype(np.float32), image.shape[1::-1], interpolation=cv2.INTER_CUBIC
    )
    return cv2.GaussianBlur(drawn * light[..., None], (0, 0), rng.uniform(0.3, 1.0)).clip(0, 255).astype(np.uint8)
