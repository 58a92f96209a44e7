"""A pen that draws shapes in an object's own coordinates, and records where its parts land."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

Part = tuple[str, float, float, float]  # Name, x, y and radius.
_FRACTION_BITS = 4


class Pen:
    """Draws on `canvas` through `pose`, a 2 × 3 affine map from object coordinates to pixels."""

    def __init__(self, canvas: np.ndarray, pose: np.ndarray, rng: np.random.Generator) -> None:
        self.canvas, self.pose, self.rng = canvas, pose, rng
        self.zoom = float(np.sqrt(abs(np.linalg.det(pose[:, :2]))))
        self.parts: list[Part] = []

    def near(self, value: float, spread: float = 0.15) -> float:
        """`value`, changed at random by up to a share `spread`."""
        return value * self.rng.uniform(1 - spread, 1 + spread)

    def paint(self, lightness: float = 0.55) -> np.ndarray:
        """A cheerful colour at random."""
        hls = [self.rng.uniform(0, 360), self.near(lightness, 0.2), self.rng.uniform(0.45, 0.8)]
        return 255 * cv2.cvtColor(np.array([[hls]], np.float32), cv2.COLOR_HLS2RGB)[0, 0]

    def polygon(self, colour: ArrayLike, points: ArrayLike) -> None:
        """A filled shape with a darker edge."""
        outline = [self._pixels(points)]
        cv2.fillPoly(self.canvas, outline, _ink(colour), cv2.LINE_AA, _FRACTION_BITS)
        edge = _ink(np.multiply(colour, 0.65))
        cv2.polylines(self.canvas, outline, True, edge, 1, cv2.LINE_AA, _FRACTION_BITS)

    def line(self, colour: ArrayLike, width: float, points: ArrayLike) -> None:
        """A stroke through some points."""
        thickness = max(round(width * self.zoom), 1)
        path = [self._pixels(points)]
        cv2.polylines(
            self.canvas, path, False, _ink(colour), thickness, cv2.LINE_AA, _FRACTION_BITS
        )

    def oval(
        self,
        colour: ArrayLike,
        x: float,
        y: float,
        a: float,
        b: float | None = None,
        turn: float = 0,
    ) -> None:
        """A filled ellipse with half-axes `a` and `b`; a disc if there is no `b`."""
        self.polygon(colour, ellipse(x, y, a, a if b is None else b, turn))

    def box(self, colour: ArrayLike, x: float, y: float, a: float, b: float) -> None:
        """A filled rectangle that reaches `a` and `b` from its centre."""
        self.polygon(colour, [(x - a, y - b), (x + a, y - b), (x + a, y + b), (x - a, y + b)])

    def mark(self, name: str, x: float, y: float, radius: float) -> None:
        """Record a part."""
        x, y = (self.pose @ (x, y, 1)).tolist()
        self.parts.append((name, x, y, radius * self.zoom))

    def _pixels(self, points: ArrayLike) -> np.ndarray:
        placed = np.asarray(points) @ self.pose[:, :2].T + self.pose[:, 2]
        return np.rint(placed * 2**_FRACTION_BITS).astype(np.int32)


def ellipse(x: float, y: float, a: float, b: float, turn: float = 0) -> np.ndarray:
    """Points round an ellipse, ending where they start."""
    angles = np.linspace(0, 2 * np.pi, 41)
    points = (a * np.cos(angles) + 1j * b * np.sin(angles)) * np.exp(1j * turn)
    return np.column_stack([x + points.real, y + points.imag])


def _ink(colour: ArrayLike) -> list[float]:
    return np.clip(np.asarray(colour, float), 0, 255).tolist()
