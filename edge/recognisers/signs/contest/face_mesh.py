"""An average face with the 468 points of MediaPipe's mesh, drawn from a few curves.

The contest's models read the lips, and some the eyes, brows, nose and outline, so those are in their places. Models
also centre a frame on the mean of all its points, so the other points fill the face evenly.
"""

import numpy as np

# Closed curves. Each begins at its left end in the image and goes over the top. Then come its middle's x and y, and
# half its width and height.
_ELLIPSES = (
    ((61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291, 375, 321, 405, 314, 17, 84, 181, 91, 146), 0, 1, 0.39, 0.15),
    ((78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308, 324, 318, 402, 317, 14, 87, 178, 88, 95), 0, 1, 0.35, 0.03),
    ((33, 246, 161, 160, 159, 158, 157, 173, 133, 155, 154, 153, 145, 144, 163, 7), -0.48, 0.02, 0.2, 0.06),
    ((362, 398, 384, 385, 386, 387, 388, 466, 263, 249, 390, 373, 374, 380, 381, 382), 0.48, 0.02, 0.2, 0.06),
    ((234, 127, 162, 21, 54, 103, 67, 109, 10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379,
      378, 400, 377, 152, 148, 176, 149, 150, 136, 172, 58, 132, 93), 0, 0.48, 1, 1.3),
)  # fmt: skip
# Straight lines, with both ends: the brows' upper and lower edges, then the ridge, tip and base of the nose.
_LINES = (
    ((70, 63, 105, 66, 107), (-0.85, -0.3), (-0.22, -0.47)),
    ((300, 293, 334, 296, 336), (0.85, -0.3), (0.22, -0.47)),
    ((46, 53, 52, 65, 55), (-0.8, -0.25), (-0.21, -0.36)),
    ((276, 283, 282, 295, 285), (0.8, -0.25), (0.21, -0.36)),
    ((168, 6, 197, 195, 5, 4, 1, 19, 94), (0, -0.1), (0, 0.6)),
    ((98, 2, 327), (-0.27, 0.61), (0.27, 0.61)),
)
_GOLDEN_ANGLE_RAD = np.pi * (3 - np.sqrt(5))


def face_mesh() -> np.ndarray:
    """(468, 3). The origin is between the eyes, the mouth is at y = 1, and z is 0 on average and grows backwards."""
    order = np.arange(468)
    turn, radius = _GOLDEN_ANGLE_RAD * order, (order / len(order)) ** 0.65
    flat = np.column_stack([radius * np.cos(turn), 0.4 + 1.3 * radius * np.sin(turn)])
    for points, x, y, half_width, half_height in _ELLIPSES:
        turn = np.linspace(0, 2 * np.pi, len(points), endpoint=False)
        flat[list(points)] = np.column_stack([x - half_width * np.cos(turn), y - half_height * np.sin(turn)])
    for line, first, last in _LINES:
        flat[list(line)] = np.linspace(first, last, len(line))
    depth = 1.1 * flat[:, 0] ** 2 + 0.2 * (flat[:, 1] - 0.9) ** 2
    return np.column_stack([flat, depth - depth.mean()])
