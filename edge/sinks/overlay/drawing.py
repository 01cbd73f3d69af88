"""Drawing people and hands on an image."""

from collections.abc import Iterable, Mapping
from itertools import pairwise

import cv2
import numpy as np

from signloop.edge.core.errors import InputError
from signloop.edge.core.frames import Frame
from signloop.edge.core.observation import Observation, Person
from signloop.edge.perception.regions import FINGERS

Colour = tuple[int, int, int]
# Blue, green, red.
LEFT, RIGHT, HAND = (255, 200, 60), (60, 160, 255), (120, 255, 120)
WHITE, GREY = (255, 255, 255), (150, 150, 150)
MASK_COLOURS = (LEFT, RIGHT, (255, 100, 220), (80, 240, 240), HAND)
_ARM = ("shoulder", "elbow", "wrist", "palm")
_FURTHEST_PX = 2**14


def with_observation(image: np.ndarray, observation: Observation | None) -> np.ndarray:
    if not isinstance(image, np.ndarray) or image.shape[2:] != (3,) or image.dtype != np.uint8:
        raise InputError("the image", "it is no array of height x width x 3, uint8", "Give the frame's colour.")
    drawn = image.copy()
    if observation is None:
        return drawn
    for hand in observation.hands:
        if hand.mask is not None and hand.mask.shape == drawn.shape[:2]:
            drawn[hand.mask > 0] = 0.6 * drawn[hand.mask > 0] + 0.4 * np.array(MASK_COLOURS[hand.id % 5])
    for person in observation.people:
        is_signer = person.id == observation.signer_id
        draw_body(drawn, dict(zip(person.joint_names, _pixels(person, observation.frame), strict=True)), is_signer)
        for point in () if person.face is None else person.face:
            draw_chain(drawn, [point], WHITE if is_signer else GREY, 1)
    for hand in observation.hands:
        colour = HAND if hand.person_id in (None, observation.signer_id) else GREY
        if hand.landmarks is not None:
            draw_fingers(drawn, hand.landmarks, colour)
        left, top, right, bottom = hand.box.round().astype(int).tolist()
        cv2.rectangle(drawn, (left, top), (right, bottom), colour, 1)
        text, place = f"{hand.id} {hand.side or ''}", (left, max(top - 4, 12))
        cv2.putText(drawn, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.45, colour, 1, cv2.LINE_AA)
    return drawn


def draw_body(image: np.ndarray, places: Mapping[str, np.ndarray], is_signer: bool = True) -> None:
    """`places` has every joint's pixel, NaN where it is not known."""
    draw_chain(image, [places[name] for name in ("head", "neck", "spine_mid")], WHITE if is_signer else GREY, 5)
    for side, own in (("left", LEFT), ("right", RIGHT)):
        colour = own if is_signer else GREY
        draw_chain(image, [places["neck"], *(places[f"{part}_{side}"] for part in _ARM)], colour, 4)
        draw_chain(image, [places[f"palm_{side}"]], colour, 9)


def draw_fingers(image: np.ndarray, landmarks: np.ndarray, colour: Colour = HAND) -> None:
    for finger in FINGERS:
        draw_chain(image, landmarks[finger], colour, 2)


def draw_chain(image: np.ndarray, places: Iterable[np.ndarray], colour: Colour, radius: int) -> None:
    """Join the places that are known. A dark edge keeps them visible on any image."""
    points = [tuple(place.round().astype(int).tolist()) for place in places if is_drawable(place)]
    for shade, wider in (((0, 0, 0), 2), (colour, 0)):
        for start, end in pairwise(points):
            cv2.line(image, start, end, shade, radius // 2 + wider, cv2.LINE_AA)
        for point in points:
            cv2.circle(image, point, radius + wider // 2, shade, cv2.FILLED, cv2.LINE_AA)


def is_drawable(pixels: np.ndarray) -> bool:
    return bool((np.abs(pixels) < _FURTHEST_PX).all())


def projected(points_m: np.ndarray, frame: Frame, on_colour: bool) -> np.ndarray:
    """Points (N, 3) as pixels of the frame's colour or of its depth. NaN where that is not known."""
    ahead = np.where(points_m[:, 2:] > 0, points_m, np.nan).astype(np.float64)
    if on_colour and frame.rig is not None:
        return frame.rig.to_colour(ahead)
    if not on_colour and frame.intrinsics is not None:
        return ahead[:, :2] / ahead[:, 2:] * frame.intrinsics[:2] + frame.intrinsics[2:]
    return np.full((len(ahead), 2), np.nan)


def _pixels(person: Person, frame: Frame) -> np.ndarray:
    joints = person.joints if person.landmarks is None else person.landmarks
    return joints if joints.shape[1] == 2 else projected(joints, frame, on_colour=frame.colour is not None)
