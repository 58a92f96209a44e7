"""One image, with outlines or heat laid over it."""

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from bowlab.features.features import Features
from bowlab.plots.colours import BLUE, ORANGE, YELLOW
from bowlab.plots.html import Html, count, div, note, strokes, swatch, tag
from bowlab.plots.mosaic import Printable
from bowlab.plots.patches import ALBUM, UnavailableError, encoded, picture_of
from bowlab.runtime.checks import check_index

_HEAT_SIDE, _OUTLINE_SIDE = 48, 640  # The pixels along the longer side of each layer.


@dataclass(repr=False)
class Annotated(Printable):
    """The image of a one-image `scene`. Rows of it are `outlined` in white or `chosen` in yellow.

    `layer` is RGBA pixels to stretch over it, and `key` says what its two colours mean.
    """

    scene: Features
    title: str = ""
    outlined: Any = ()
    chosen: int | None = None
    box: tuple[float, ...] | None = None
    layer: np.ndarray | None = None
    key: tuple[str, str] | None = None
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
            corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
            groups.append((np.array([corners]), YELLOW))
        elif self.chosen is not None:
            groups.append((self._corners([self.chosen]), YELLOW))
        return groups

    def html(self) -> Html:
        """The title, the picture and its key."""
        heading = div("heading", self.title) if self.title else ""
        try:
            width, height = picture_of(self.scene, 0).full_size
        except UnavailableError as fault:
            return tag("div", heading, div("fault", f"This image is {fault}."))
        look = "fill" if self.layer is None else "fill grey"
        layers = [ALBUM.get().whole(self.scene, class_=look, alt=self.scene.images.title(0))]
        if self.layer is not None:
            layers.append(tag("img", class_="layer", src=encoded(self.layer, "png"), alt=""))
        lines = []
        for squares, colour in self.polygons():
            path = "".join(f"M{' '.join(f'{x:.0f}' for x in square.flat)}Z" for square in squares)
            line = 3 if colour == YELLOW else 1.5
            lines += [(path, "#000000", line + 1.5), (path, colour, line)] if path else []
        layers.append(strokes(width, height, lines))
        aspect = width / height
        room = f"max-width:{self.height * aspect:.0f}px;--aspect:{aspect:.3f}"
        picture = div("scene", *layers, *self.spots, style=room, **self.attributes)
        key = note(swatch(ORANGE), self.key[0], " ", swatch(BLUE), self.key[1]) if self.key else ""
        return tag("div", heading, picture, key, note(self.caption) if self.caption else "")

    def _union(self, squares: np.ndarray) -> list[np.ndarray]:
        zoom = _OUTLINE_SIDE / self.scene.sizes()[0].max()
        covered = np.zeros((_OUTLINE_SIDE, _OUTLINE_SIDE), np.uint8)
        for square in np.rint(zoom * squares).astype(np.int32):
            cv2.fillConvexPoly(covered, square, 1)
        contours, _ = cv2.findContours(covered, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        return [cv2.approxPolyDP(contour, 0.9, True)[:, 0] / zoom for contour in contours]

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
        Shown in orange where it is positive, and in blue where it is negative.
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
    if chosen in own:
        picture.chosen = int(np.argmax(own == chosen))
    if heat is not None:
        if np.shape(heat) != (len(features),):
            raise ValueError(f"heat needs a number for each of the {len(features):,} patches.")
        picture.layer = heat_layer(picture.scene, np.asarray(heat, float)[own])
        picture.key = ("positive", "negative")
    return picture


def heat_layer(scene: Features, heat: np.ndarray) -> np.ndarray:
    """Each patch's value spread as a Gaussian, scaled so that the strongest place is opaque."""
    size, centres, radii = on_layer(scene, _HEAT_SIDE)
    across, down = (
        np.exp(-2 * ((np.arange(side) - middle[:, None]) / np.maximum(radii[:, None], 1)) ** 2)
        for side, middle in zip(size, centres.T, strict=True)
    )
    values = (down.T * (heat / radii)) @ across
    inks = np.array([list(bytes.fromhex(colour[1:])) for colour in (BLUE, ORANGE)])
    cover = 190 * (np.abs(values) / max(np.abs(values).max(), 1e-30)) ** 0.85
    stepped = cover // 10 * 10  # Fewer levels make a smaller file.
    return np.dstack([inks[(values > 0).astype(int)], stepped]).astype(np.uint8)


def on_layer(scene: Features, side: int) -> tuple[list[int], np.ndarray, np.ndarray]:
    """The size of a layer whose longer side is `side`, and the patches' centres and radii on it."""
    size = scene.sizes()[0]
    zoom = side / size.max()
    pixels = np.maximum(np.rint(zoom * size), 1).astype(int).tolist()
    return pixels, (scene.positions + 0.5) * zoom - 0.5, scene.scales * zoom
