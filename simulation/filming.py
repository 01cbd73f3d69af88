"""A performance as a depth camera sees it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from signloop.edge.core.clip import JOINT_NAMES, Clip
from signloop.kernels.rendering import draw_limbs, draw_panels
from signloop.simulation.figure import Figure
from signloop.simulation.signer import Performance
from signloop.simulation.skeleton import Signer
from signloop.simulation.studio import Sensor, Walker, aimed_at, placed_limbs, room


@dataclass(frozen=True)
class Scene:
    """All but the signer's movement. `tilt` turns the room's frame into the camera's."""

    figure: Figure
    sensor: Sensor = field(default_factory=Sensor)
    tilt: np.ndarray = field(default_factory=lambda: np.eye(3))
    panels: np.ndarray = field(default_factory=lambda: np.empty((0, 3, 3)))
    walkers: Sequence[Walker] = ()

    @classmethod
    def around(cls, signer: Signer, rng: np.random.Generator, counter: bool = False) -> "Scene":
        figure = Figure.random(rng, signer.shoulder_m, signer.torso_m, signer.seated)
        return cls(figure, tilt=aimed_at(signer), panels=room(signer, rng, counter))

    def backdrop(self) -> np.ndarray:
        depth_m = np.full(self.sensor.size, np.inf, np.float32)
        draw_panels(depth_m, np.array(self.sensor.intrinsics), self.panels @ self.tilt)
        return depth_m

    def drawn(self, backdrop: np.ndarray, limbs: np.ndarray) -> np.ndarray:
        """True depth in metres, of one frame's `limbs` in the room's frame."""
        depth_m, limbs = backdrop.copy(), np.concatenate([limbs[..., :3] @ self.tilt, limbs[..., 3:]], axis=-1)
        draw_limbs(depth_m, np.array(self.sensor.intrinsics), limbs.reshape(-1, 8))
        return depth_m

    def framing(self, points: np.ndarray, margin_m: float) -> "Scene":
        """The same with the image cut down to `points` of the room, which renders and stores faster."""
        seen = points.reshape(-1, 3) @ self.tilt
        fx, fy, _, _ = self.sensor.intrinsics
        low, high = ((seen[:, :2] + side * margin_m) / seen[:, 2:].clip(0.3) * (fx, fy) for side in (-1, 1))
        corner, (width, height) = low.min(axis=0), np.ceil(high.max(axis=0) - low.min(axis=0)).astype(int).tolist()
        return replace(
            self, sensor=replace(self.sensor, size=(height, width), intrinsics=(fx, fy, -corner[0], -corner[1]))
        )


class Film(Sequence[Clip]):
    """One clip for each frame, rendered when it is asked for, with the true joints."""

    def __init__(self, performance: Performance, scene: Scene, seed: int = 0) -> None:
        signer, self._t = performance.signer, performance.clip.t
        joints = signer.joints(performance.hands[..., :3])
        walkers = [one.limbs(self._t) for one in scene.walkers]
        self._limbs = np.concatenate([placed_limbs(signer, scene.figure, joints, performance.hands), *walkers], axis=1)
        self.joints = (performance.true_joints() @ scene.tilt).astype(np.float32)
        self._scene, self._backdrop, self._seed = scene, scene.backdrop(), seed

    def __len__(self) -> int:
        return len(self._t)

    def __getitem__(self, frame: int) -> Clip:  # type: ignore[override]
        sensor = self._scene.sensor
        true_m = self._scene.drawn(self._backdrop, self._limbs[frame])
        depth = sensor.read(true_m, np.random.default_rng([self._seed, frame % len(self)]))[None]
        return Clip(self._t[[frame]], self.joints[[frame]], JOINT_NAMES, None, depth, np.array(sensor.intrinsics))

    def whole(self) -> Clip:
        return replace(self[0], t=self._t, joints=self.joints, depth=np.concatenate([frame.depth for frame in self]))
