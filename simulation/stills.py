"""Single depth frames of people in any pose and place, for teaching the body tracker."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from signloop.simulation.figure import Figure
from signloop.simulation.filming import Scene
from signloop.simulation.fingers import HAND_VALUES, ROLL, SHAPE, SHAPES, UPRIGHT
from signloop.simulation.skeleton import Signer, rotation
from signloop.simulation.studio import Sensor, Walker, floor_y, placed_limbs, room

_PIXEL_M = (0.0085, 0.0125)
_LARGEST_PX = 190
_NOBODY_SHARE, _CLOSE_UP_SHARE = 0.12, 0.1
_MIRROR = np.array([-1, 1, 1])


@dataclass(frozen=True)
class Still:
    """Where `has_signer` is false, `joints` only say where to look: at furniture, a passer-by or nothing."""

    depth_mm: np.ndarray
    intrinsics: np.ndarray
    joints: np.ndarray
    has_signer: bool


def stills(rng: np.random.Generator, count: int) -> Iterator[Still]:
    """`count` poses of one new person in one new scene."""
    is_close_up = rng.random() < _CLOSE_UP_SHARE
    signer = _leaning_in(rng) if is_close_up else _anyone(rng)
    scene, has_signer = _scene(signer, rng, is_close_up), rng.random() > _NOBODY_SHARE
    hands, joints = _poses(signer, rng, count, is_close_up)
    things = [_furniture(signer, rng, count, has_signer)]
    if has_signer:
        things.append(placed_limbs(signer, scene.figure, joints, hands))
    if rng.random() < (0.3 if has_signer else 0.5):
        things.append(_other_person(signer, rng, count, has_signer))
    backdrop, intrinsics = scene.backdrop(), np.array(scene.sensor.intrinsics)
    solids = np.concatenate(things, axis=1)
    if scene.sensor.ragged_px:
        solids[..., 3] += rng.uniform(0, 0.012)  # Structured light fattens outlines, and fingers merge.
    for limbs, truth in zip(solids, signer.placed(joints) @ scene.tilt, strict=True):
        depth_mm = scene.sensor.read(scene.drawn(backdrop, limbs), rng)
        if rng.random() < 0.25:
            # Dark hair and cloth send back too little light.
            lost = truth[rng.choice((0, 0, 0, 2, 3, 4, 5, 6))] + rng.normal(0, 0.05, 3)
            u, v = lost[:2] / max(lost[2], 0.3) * intrinsics[:2] + intrinsics[2:]
            wide, high = rng.uniform(3, 13, 2)
            patch = depth_mm[
                max(int(v - high), 0) : max(int(v + high), 0), max(int(u - wide), 0) : max(int(u + wide), 0)
            ]
            patch[patch > 1e3 * (lost[2] - 0.17)] = 0
        yield Still(depth_mm, intrinsics, truth, has_signer)


def _anyone(rng: np.random.Generator) -> Signer:
    distance = float(np.exp(rng.uniform(np.log(0.62), np.log(3.4))))
    # People lean and turn most when they are close, to get a hand into the image.
    wild = 3 if rng.random() < (0.5 if distance < 1 else 0.15) else 1
    neck = np.array([rng.uniform(-0.3, 0.3) * distance, rng.uniform(-0.65, 0.25), distance])
    lean = rng.normal(0, (0.09 * min(wild, 2), 0.07 * wild))
    turn = float(np.clip(rng.normal(0, 0.25 * wild), -1.15, 1.15) - 0.5 * neck[0] / distance)
    return replace(
        Signer.random(rng), neck=tuple(neck), turn_rad=turn, lean_rad=tuple(lean), arm=rng.uniform(0.9, 1.15)
    )


def _leaning_in(rng: np.random.Generator) -> Signer:
    """Someone close, who turns the right shoulder to the camera. Training mirrors half of all views."""
    neck, lean = rng.uniform((-0.2, -0.3, 0.65), (0.2, 0.1, 1.1)), rng.uniform((-0.15, -0.1), (0.25, 0.6))
    return replace(_anyone(rng), neck=tuple(neck), turn_rad=rng.uniform(0.3, 1.4), lean_rad=tuple(lean), seated=False)


def _scene(signer: Signer, rng: np.random.Generator, is_close_up: bool) -> Scene:
    _, y, z = signer.neck
    aim = np.arctan2(y + rng.uniform(0, 0.25), z) + rng.normal(0, 0.08)
    tilt = rotation(pitch=aim) @ rotation(roll=rng.normal(0, 0.05))
    neck = signer.placed(np.array([0, 0.1, 0])) @ tilt
    focal = neck[2] / rng.uniform(*_PIXEL_M)
    half = focal * rng.uniform(0.45, 0.85) * np.array([1.15, 1])
    middle = neck[:2] / neck[2] * focal
    low, high = np.maximum(-half, middle - _LARGEST_PX / 2), np.minimum(half, middle + _LARGEST_PX / 2)
    sensor = replace(
        Sensor.random(rng, focal, structured_light=rng.random() < 0.45),
        size=tuple((high - low).astype(int)[::-1].tolist()),
        intrinsics=(focal, focal, *-low),
    )
    if rng.random() < (0.7 if is_close_up else 0.3 if z < 1 else 0.03):
        sensor = replace(sensor, farthest_m=neck[2] + rng.uniform(-0.1 * is_close_up, 0.15))
    panels = room(signer, rng, counter=rng.random() < 0.35) if rng.random() < 0.6 else np.empty((0, 3, 3))
    if rng.random() < 0.25:  # a chair's back, a cupboard, a screen
        place = signer.neck + rng.uniform((-0.7, 0, 0.18), (0.7, 0.7, 0.45))
        sides = np.eye(3)[:2] * rng.uniform(0.15, 0.5, (2, 1)) @ rotation(rng.normal(0, 0.2))
        panels = np.concatenate([panels, [[place, *sides]]])
    return Scene(Figure.random(rng, signer.shoulder_m, signer.torso_m, signer.seated), sensor, tilt, panels)


def _palms(signer: Signer, rng: np.random.Generator) -> np.ndarray:
    """Each hand rests, reaches anywhere, or is before the chest or face. Or the two are together, or crossed."""

    def right_palm() -> np.ndarray:
        kind = rng.random()
        if kind < 0.3:
            return signer.rest(rng)[1] + rng.normal(0, 0.03, 3) + (0, 0.03, 0)
        if kind < 0.36:
            return rng.uniform((-0.35, 0.38, -0.5), (0.0, 0.6, -0.2))
        if kind < 0.75:
            sideways, upwards = rng.uniform(-1.75, 0.95), np.arcsin(rng.uniform(-1, 1))
            way = np.array([np.sin(sideways) * np.cos(upwards), np.sin(upwards), -np.cos(sideways) * np.cos(upwards)])
            return (-signer.shoulder_m, 0.1, 0) + way * rng.uniform(0.28, 0.66)
        return rng.normal((-0.07, 0.03, -0.27), (0.13, 0.18, 0.09))

    palms, kind = np.array([right_palm() * _MIRROR, right_palm()]), rng.random()
    if kind < 0.14:
        apart = np.array([rng.uniform(-0.03, 0.14), *rng.normal(0, 0.025, 2)])
        palms = rng.normal((0, 0.15, -0.3), (0.07, 0.15, 0.07)) + np.array([apart, -apart])
    elif kind < 0.24:
        right = rng.uniform((0.0, -0.15, -0.33), (0.26, 0.36, -0.14))
        palms = np.array([right * _MIRROR, right]) + rng.normal(0, 0.025, (2, 3))
        palms[rng.integers(2), 2] -= 0.05
    elif kind < 0.3:
        palms[0] = palms[1] * _MIRROR + rng.normal(0, 0.02, 3)
    in_body = (np.abs(palms[:, 0]) < np.where(palms[:, 1] < 0, 0.11, signer.shoulder_m + 0.01)) & (palms[:, 1] > -0.3)
    palms[in_body, 2] = palms[in_body, 2].clip(max=-0.15)
    return palms


def _poses(
    signer: Signer, rng: np.random.Generator, count: int, is_close_up: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    hands = np.empty((count, 2, HAND_VALUES))
    hands[..., :3] = [_palms(signer, rng) for _ in range(count)]
    hands[..., SHAPE] = rng.choice(np.array([*SHAPES.values(), *[SHAPES["relaxed"]] * 3]), (count, 2))
    hands[..., UPRIGHT] = rng.random((count, 2)) ** 2 * (hands[..., 1] < 0.35) * 0.9
    hands[..., ROLL] = rng.uniform(-0.6, 3.2, (count, 2))
    is_raised, elbows = hands[..., 1] < 0.3, rng.uniform((0, 1, 0.4), (0.9, 1, 0.4), (count, 2, 3))
    elbows[..., 0] += is_raised * (rng.random((count, 2)) < 0.3) * rng.exponential(2, (count, 2))
    if is_close_up:
        # The right hand is held out to the camera. To turn it upside down, people lift the elbow over it.
        from_room = rotation(signer.turn_rad, *signer.lean_rad).T
        hands[:, 0, :3] = signer.rest(rng)[0]
        hands[:, 1, :3] = rng.uniform((-0.15, -0.15, -0.45), (0.2, 0.2, -0.22), (count, 3)) @ from_room
        elbows[:, 1] = rng.uniform((-1, -1.5, -0.4), (0.3, 0.6, 0.3), (count, 3)) @ from_room * _MIRROR
        hands[:, 0, UPRIGHT] = hands[elbows[:, 1, 1] < 0, 1, UPRIGHT] = 0
        hands[::2, 1, SHAPE] = SHAPES["spread"]
    joints = signer.joints(hands[..., :3], elbows)
    joints[:, 0] += rng.normal(0, (0.02, 0.008, 0.025), (count, 3))
    return hands, joints


def _furniture(signer: Signer, rng: np.random.Generator, count: int, has_signer: bool) -> np.ndarray:
    """Posts, plants and bags: beside or behind a signer, or in the place of one."""
    things = rng.poisson(0.4 if has_signer else 2.5)
    places = rng.uniform((-0.9, -0.6, -0.3), (0.9, 0.9, 0.4), (things, 1, 3)) * (1 if has_signer else 0.4)
    if has_signer:
        places[..., 0] += 0.45 * np.sign(places[..., 0])
    ends = signer.neck + places + rng.normal(0, (0.06, 0.3, 0.06), (things, 2, 3))
    radii = rng.uniform(0.02, 0.14 if has_signer else 0.22, (things, 2, 1))
    return np.tile(np.concatenate([ends, radii], axis=-1), (count, 1, 1, 1))


def _other_person(signer: Signer, rng: np.random.Generator, count: int, has_signer: bool) -> np.ndarray:
    x, _, z = signer.neck
    if not has_signer:
        return Walker.random(rng, floor_y(signer), x, z, 0.0).limbs(rng.normal(0, 0.12, count))
    if rng.random() < 0.5:
        lane = rng.uniform(0.35, 0.7) if z < 1.5 or rng.random() < 0.6 else -rng.uniform(0.65, 1.1)
        return Walker.random(rng, floor_y(signer), x, z + lane, 0.0).limbs(rng.uniform(-0.9, 0.9, count))
    beside = (rng.choice((-1, 1)) * rng.uniform(0.55, 1.0), rng.normal(0, 0.1), rng.uniform(-0.15, 0.45))
    other = replace(Signer.random(rng), neck=tuple(np.add(signer.neck, beside)))
    hands, joints = _poses(other, rng, count)
    return placed_limbs(other, Figure.random(rng, other.shoulder_m, other.torso_m, other.seated), joints, hands)
