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

_HEAT_SIDE, _OUTLINE_SIDE = 48, 640  # The pixels along the longer side of each layer.
_LEAST_REACH = 4  # Of a patch on the layer of heat. With less, dense patches give only speckle.
_LEVELS = (0.4, 0.7)  # Of the contours of heat, as shares of its strongest place.
_TINTS = {ORANGE: "28", BLUE: "28"}  # The opacity inside a contour, in hexadecimal.
_INCHES = 4.5  # Across, in a figure.


@dataclass(repr=False)
class Annotated(Printable):
    """The image of a one-image `scene`. Rows of it are `outlined` in white or `chosen` in yellow.

    `layer` is RGBA pixels to stretch over it, in grey. `heat` is a number for each row, drawn as
    contours, and `key` says what it means where it is positive and where it is negative.
    """

    scene: Features
    title: str = ""
    outlined: Any = ()
    chosen: int | None = None
    box: tuple[float, ...] | None = None
    layer: np.ndarray | None = None
    heat: np.ndarray | None = None
    key: tuple[str, str] = ("positive", "negative")
    caption: str = ""
    ink: str = "#ffffff"  # Of the outlines.
    merged: bool = False  # Whether outlines that overlap become one.
    height: int = 320  # At most, in screen pixels.
    attributes: dict[str, Any] = field(default_factory=dict)  # With which it reports gestures.
    spots: tuple[Html, ...] = ()  # Buttons to lay over it.

    def __repr__(self) -> str:
        return f"<Picture: {count(len(self.outlined), 'outline')}>"

    def polygons(self) -> list[tuple[Any, str]]:
        """Groups of polygons, measured from the image's top left edge, and a colour for each."""
        squares = self._corners(self.outlined)
        groups = [(self._union(squares) if self.merged else squares, self.ink)]
        if self.box is not None:
            left, top, right, bottom = np.add(self.box, 0.5)
            groups.append(
                (np.array([[(left, top), (right, top), (right, bottom), (left, bottom)]]), YELLOW)
            )
        elif self.chosen is not None:
            groups.append((self._corners([self.chosen]), YELLOW))
        return self._contours() + groups

    def meanings(self) -> dict[str, str]:
        return {} if self.heat is None else dict(zip((ORANGE, BLUE), self.key, strict=True))

    def html(self) -> Html:
        """The title, the picture and its key."""
        heading = div("heading", self.title) if self.title else ""
        try:
            layers = [ALBUM.get().whole(self.scene, "fill" if self.layer is None else "fill grey")]
        except UnavailableError as fault:
            return tag("div", heading, div("fault", f"This image is {fault}."))
        if self.layer is not None:
            layers.append(tag("img", class_="layer", src=encoded(self.layer, "png"), alt=""))
        lines = []
        for shapes, colour in self.polygons():
            path = "".join(f"M{' '.join(f'{x:.0f}' for x in shape.flat)}Z" for shape in shapes)
            line = 3 if colour == YELLOW else 1.5
            casing = (path, "#000000b0", line + 1.5, colour + _TINTS.get(colour, "00"))
            lines += [casing, (path, colour, line)] if path else []
        width, height = self.scene.sizes()[0]
        room = f"max-width:{self.height * width / height:.0f}px;--aspect:{width / height:.3f}"
        drawn = *layers, strokes(width, height, lines), *self.spots
        keys = [swatch(colour) + f"{meaning} " for colour, meaning in self.meanings().items()]
        notes = [note(*line) for line in (keys, [self.caption]) if any(line)]
        return tag("div", heading, div("scene", *drawn, style=room, **self.attributes), *notes)

    def inches(self) -> float:
        return _INCHES

    def draw(self, axes: Any) -> float:
        """Draw in the image's own pixels, and give the height in inches."""
        try:
            pixels, (width, height) = picture_of(self.scene, 0)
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
        return _INCHES * min(height / width, 1.5)

    def _contours(self) -> list[tuple[Any, str]]:
        """Rings round the places where heat is strong. A patch spreads its own as a Gaussian."""
        if self.heat is None:
            return []
        size, centres, radii = on_layer(self.scene, _HEAT_SIDE)
        reach = np.maximum(radii, _LEAST_REACH)
        across, down = (
            np.exp(-2 * ((np.arange(side) - middle[:, None]) / reach[:, None]) ** 2)
            for side, middle in zip(size, centres.T, strict=True)
        )
        coarse = (down.T * (self.heat / reach)) @ across
        values = cv2.resize(coarse, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
        return [
            (self._rings(sign * values > level * np.abs(values).max(), 4 * _HEAT_SIDE), colour)
            for sign, colour in ((1, ORANGE), (-1, BLUE))
            for level in _LEVELS
        ]

    def _union(self, squares: np.ndarray) -> list[np.ndarray]:
        covered = np.zeros((_OUTLINE_SIDE, _OUTLINE_SIDE), np.uint8)
        for square in np.rint(squares * _OUTLINE_SIDE / self.scene.sizes().max()).astype(np.int32):
            cv2.fillConvexPoly(covered, square, 1)
        return self._rings(covered, _OUTLINE_SIDE)

    def _rings(self, mask: np.ndarray, side: int) -> list[np.ndarray]:
        """The edges of a mask that has `side` pixels along the image's longer side."""
        edges, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        zoom = self.scene.sizes().max() / side
        return [(cv2.approxPolyDP(edge, 0.8, True)[:, 0] + 0.5) * zoom for edge in edges]

    def _corners(self, rows: ArrayLike) -> np.ndarray:
        rows, scene = np.asarray(rows, int), self.scene
        # As complex numbers, turning is multiplying.
        centres = (scene.positions[rows] + 0.5) @ [[1], [1j]]
        turns = np.exp(1j * scene.angles[rows]) * scene.scales[rows]
        corners = centres + np.outer(turns, [1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j])
        return np.stack([corners.real, corners.imag], axis=-1)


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
    if patches is None:
        patches = slice(None) if heat is None else []
    rows = np.atleast_1d(np.arange(len(features))[patches])
    if image is None:
        leading = rows[:1] if chosen is None else [chosen]
        image = features.image_index[leading[0]] if len(leading) else 0
    check_index("image", image, len(features.images))
    own = np.flatnonzero(features.image_index == image)
    picture = Annotated(features.of_images(image), title, np.flatnonzero(np.isin(own, rows)))
    picture.origin = f"{features.images.title(image)}, of {features.images.name}."
    if chosen in own:
        picture.chosen = int(np.argmax(own == chosen))
    if heat is not None:
        if np.shape(heat) != (len(features),):
            raise ValueError(f"heat needs a number for each of the {len(features):,} patches.")
        picture.heat = np.asarray(heat, float)[own]
    return picture


def on_layer(scene: Features, side: int) -> tuple[list[int], np.ndarray, np.ndarray]:
    """The size of a layer whose longer side is `side`, and the patches' centres and radii on it."""
    size = scene.sizes()[0]
    zoom = side / size.max()
    pixels = np.maximum(np.rint(zoom * size), 1).astype(int).tolist()
    return pixels, (scene.positions + 0.5) * zoom - 0.5, scene.scales * zoom
