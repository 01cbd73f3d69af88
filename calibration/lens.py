"""One camera's geometry, and that of a depth camera with a colour camera beside it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from signloop.kernels import lens as kernels


@dataclass(frozen=True)
class Lens:
    """In pixels of an image of `width` by `height`. kernels/lens.py gives the distortion model."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    radial: tuple[float, ...] = (0.0,) * 6
    centre: tuple[float, float] = (0.0, 0.0)
    tangential: tuple[float, float] = (0.0, 0.0)
    cross: float = 2.0
    max_radius: float = math.inf

    @cached_property
    def intrinsics(self) -> np.ndarray:
        """Those of the undistorted image. It keeps the size and the sharpness, and so loses a wide lens's rim."""
        return np.array([self.fx, self.fy, self.cx, self.cy], np.float64)

    @cached_property
    def vector(self) -> np.ndarray:
        return np.array([*self.intrinsics, *self.radial, *self.centre, *self.tangential, self.cross, self.max_radius])

    def project(self, points: np.ndarray) -> np.ndarray:
        """Points (N, 3) to pixels (N, 2) of the distorted image."""
        return kernels.project(np.ascontiguousarray(points, np.float64), self.vector)

    def unproject(self, pixels: np.ndarray, z: np.ndarray | float) -> np.ndarray:
        """Pixels (N, 2) of the distorted image to points (N, 3), in the unit of `z`."""
        return kernels.unproject(np.ascontiguousarray(pixels, np.float64), np.zeros(len(pixels)) + z, self.vector)

    def scaled(self, width: int, height: int) -> "Lens":
        """The same view in an image of another size."""
        x, y = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * x - 0.5, (self.cy + 0.5) * y - 0.5
        return replace(self, width=width, height=height, fx=self.fx * x, fy=self.fy * y, cx=cx, cy=cy)

    def cropped(self, left: float, top: float, width: int, height: int) -> "Lens":
        return replace(self, width=width, height=height, cx=self.cx - left, cy=self.cy - top)

    def undistort_depth(self, depth_mm: np.ndarray) -> np.ndarray:
        """Each pixel is a real reading: blending two would invent a surface between a hand and the chest."""
        return kernels.gather(depth_mm, self._nearest)

    def undistort_colour(self, colour: np.ndarray) -> np.ndarray:
        import cv2

        return cv2.remap(colour, self._sources, None, cv2.INTER_LINEAR)  # type: ignore[call-overload, unused-ignore]

    @cached_property
    def _sources(self) -> np.ndarray:
        outside = -2.0
        sources = kernels.pinhole_sources(self.vector, self.height, self.width)
        return np.nan_to_num(sources, nan=outside).clip(outside, max(self.width, self.height) + 1)

    @cached_property
    def _nearest(self) -> np.ndarray:
        u, v = np.rint(self._sources).astype(np.int64).transpose(2, 0, 1)
        inside = (u >= 0) & (u < self.width) & (v >= 0) & (v < self.height)
        return np.where(inside, v * self.width + u, self.width * self.height).astype(np.uint32)


@dataclass(frozen=True, eq=False)
class Rig:
    """`pose` (3, 4) takes points in metres from the depth camera's frame to the colour camera's."""

    depth: Lens
    colour: Lens
    pose: np.ndarray

    def to_colour(self, points: np.ndarray) -> np.ndarray:
        """Where points (N, 3) in the depth camera's frame, such as joints, appear in the colour image."""
        return self.colour.project(points @ self.pose[:, :3].T + self.pose[:, 3])

    def register(self, depth_mm: np.ndarray) -> np.ndarray:
        """Undistorted depth, as a source gives it, for each pixel of the colour image."""
        colour = self.colour
        return kernels.register(depth_mm, self.depth.intrinsics, self.pose, colour.vector, colour.height, colour.width)
