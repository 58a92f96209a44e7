"""One image, with outlines or heat laid over it."""

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from bowlab.features.features import Features
from bowlab.plots.colours import BLUE, ORANGE, YELLOW
from bowlab.plots.html import Html, count, div, note, strokes, swatch, tag
from bowlab.plots.patches import ALBUM, UnavailableError, encoded, picture_of
from bowlab.plots.printing import Printable
from bowlab.runtime.checks import check_index

_HEAT_SIDE, _OUTLINE_SIDE = 160, 640  # The pixels along the longer side of each layer.
_TINTS = {ORANGE: "28", BLUE: "28"}  # The opacity inside a contour, in hexadecimal.


@dataclass(repr=False)
class Annotated(Printable):
    """One `image` of some features. Rows of it are `outlined` in white or `chosen` in yellow.

    `layer` is RGBA pixels to stretch over it, in grey. `heat` is a number for each row, drawn as
    contours, and `key` says what it means where it is positive and where it is negative.
    """

    scene: Features
    title: str = ""
    outlined: Any = ()
    chosen: int | None = None
    box: tuple[float, ...] | None = None  # It is drawn in place of `chosen`.
    layer: np.ndarray | None = None
    heat: np.ndarray | None = None
    key: tuple[str, str] = ("positive", "negative")
    caption: str = ""
    merged: bool = False  # Whether outlines that overlap become one.
    image: int = 0
    attributes: dict[str, Any] = field(default_factory=dict)  # With which it reports gestures.
    spots: tuple[Html, ...] = ()  # Buttons to lay over it.

    def __repr__(self) -> str:
        return f"<Picture: {count(len(self.outlined), 'outline')}>"

    @property
    def size(self) -> np.ndarray:
        return self.scene.sizes()[self.image]

    def polygons(self) -> list[tuple[Any, str]]:
        """Groups of polygons, measured from the image's top left edge, and a colour for each."""
        squares = self._corners(self.outlined)
        chosen = self._corners([] if self.chosen is None else [self.chosen])
        if self.box is not None:
            chosen = np.add(self.box, 0.5).take([[(0, 1), (2, 1), (2, 3), (0, 3)]])
        groups = [(self._union(squares) if self.merged else squares, "#ffffff"), (chosen, YELLOW)]
        return [group for group in self._contours() + groups if len(group[0])]

    def meanings(self) -> dict[str, str]:
        return {} if self.heat is None else dict(zip((ORANGE, BLUE), self.key, strict=True))

    def html(self) -> Html:
        look = "fill" if self.layer is None else "fill grey"
        try:
            layers = [ALBUM.get().whole(self.scene, self.image, look)]
        except UnavailableError as fault:
            return self.framed("", div("fault", f"This image is {fault}."))
        if self.layer is not None:
            layers.append(tag("img", class_="layer", src=encoded(self.layer, "png"), alt=""))
        lines: list[tuple] = []
        for shapes, colour in self.polygons():
            path = "".join(f"M{' '.join(f'{x:.0f}' for x in shape.flat)}Z" for shape in shapes)
            line, tint = 3 if colour == YELLOW else 1.5, colour + _TINTS.get(colour, "00")
            lines += [(path, "#000000b0", line + 1.5, tint), (path, colour, line)]
        width, height = self.size
        room = f"max-width:{320 * width / height:.0f}px;--aspect:{width / height:.3f}"
        drawn = *layers, strokes(width, height, lines), *self.spots
        keys = [swatch(colour) + f"{meaning} " for colour, meaning in self.meanings().items()]
        return self.framed("", div("scene", *drawn, style=room, **self.attributes), note(*keys))

    def inches(self) -> float:
        return 4.5

    def draw(self, axes: Any) -> float:
        """Draw in the image's own pixels, and give the height in inches."""
        try:
            pixels, (width, height) = picture_of(self.scene, self.image)
        except UnavailableError as fault:
            axes.text(0, 0.5, f"This image is {fault}.")
            return 1
        for layer in [pixels] if self.layer is None else [pixels.mean(axis=2), self.layer]:
            axes.imshow(layer, cmap="gray", vmin=0, vmax=255, extent=(0, width, height, 0))
        axes.autoscale(False)
        for shapes, colour in self.polygons():
            sides = [side for shape in shapes for side in shape.T]
            axes.fill(*sides, fc=colour + _TINTS.get(colour, "00"), ec="black", lw=2.5)
            axes.fill(*sides, fill=False, ec=colour, lw=1.3)
        return self.inches() * min(height / width, 1.5)

    def _contours(self) -> list[tuple[Any, str]]:
        """Rings round the places where the heat, blurred, has 40% and 70% of its greatest size."""
        if self.heat is None or not (rows := self.scene.image_index == self.image).any():
            return []
        zoom = _HEAT_SIDE / self.size.max()
        x, y = zoom * (self.scene.positions[rows].T + 0.5)
        edges = [np.arange(np.ceil(zoom * side) + 1) for side in self.size[::-1]]
        sums, *_ = np.histogram2d(y, x, edges, weights=self.heat[rows])
        # With less blur than a twentieth of the picture, small patches give only speckle.
        blur = max(zoom * np.median(self.scene.scales[rows]) / 2, _HEAT_SIDE / 20)
        values = cv2.GaussianBlur(sums, (0, 0), blur, borderType=cv2.BORDER_CONSTANT)
        return [
            (_rings(sign * values > level * np.abs(values).max(), zoom), colour)
            for sign, colour in ((1, ORANGE), (-1, BLUE))
            for level in (0.4, 0.7)
        ]

    def _union(self, squares: np.ndarray) -> list[np.ndarray]:
        covered, zoom = np.zeros((_OUTLINE_SIDE,) * 2, np.uint8), _OUTLINE_SIDE / self.size.max()
        for square in np.rint(zoom * squares).astype(np.int32):
            cv2.fillConvexPoly(covered, square, 1)
        return _rings(covered, zoom)

    def _corners(self, rows: ArrayLike) -> np.ndarray:
        rows, scene = np.asarray(rows, int), self.scene
        # As complex numbers, turning is multiplying.
        centres = (scene.positions[rows] + 0.5) @ [[1], [1j]]
        turns = np.exp(1j * scene.angles[rows]) * scene.scales[rows]
        corners = centres + np.outer(turns, [1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j])
        return np.stack([corners.real, corners.imag], axis=-1)


def _rings(mask: np.ndarray, zoom: float) -> list[np.ndarray]:
    """The edges of a mask that has `zoom` pixels to each of the image's."""
    edges, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return [(cv2.approxPolyDP(edge, 0.7, True)[:, 0] + 0.5) / zoom for edge in edges]


def outline(
    features: Features,
    patches: Any = None,
    *,
    image: int | None = None,
    chosen: int | None = None,
    heat: ArrayLike | None = None,
    title: str = "",
) -> Annotated:
    """Show one image, with some of its patches outlined.

    Parameters
    ----------
    features : Features
    patches : rows of `features`, or a mask, optional
        Outlined in white, if they are in the image. By default all are, unless there is `heat`.
    image : int, optional
        By default, that of `chosen` or of the first of `patches`.
    chosen : int, optional
        A row to outline in yellow.
    heat : a number for each row of `features`, optional
        Ringed in orange where it is strongly positive, and in blue where it is strongly negative.
    title : str

    Returns
    -------
    A picture that shows itself in a notebook. It has `figure()` and `save(path)`.

    Examples
    --------
    >>> from bowlab import ImageSet
    >>> outline(Features(ImageSet([np.eye(64)]), np.eye(2), 0, [(20, 20), (40, 30)]), [1])
    <Picture: 1 outline>
    """
    if not isinstance(features, Features):
        raise TypeError("Patches are rows of Features, such as HessianLaplace().extract(images).")
    if heat is not None and np.shape(heat) != (len(features),):
        raise ValueError(f"heat needs a number for each of the {len(features):,} patches.")
    by_default: Any = slice(None) if heat is None else []
    rows = np.atleast_1d(np.arange(len(features))[by_default if patches is None else patches])
    leading = features.image_index[rows[:1] if chosen is None else [chosen]]
    image = check_index(
        "image", max(leading, default=0) if image is None else image, len(features.images)
    )
    own = features.image_index == image
    return Annotated(
        features,
        title,
        rows[own[rows]],
        chosen if chosen is not None and own[chosen] else None,
        heat=None if heat is None else np.asarray(heat, float),
        image=image,
    ).made_from(f"{features.images.title(image)}, of {features.images.name}.")
