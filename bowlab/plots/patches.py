"""Patches and whole images as squares, and the two ways in which their pixels reach HTML."""

import functools
import io
import weakref
from collections.abc import Iterable
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image

from bowlab.datasets.digests import present_digest
from bowlab.datasets.image_set import ImageSet
from bowlab.datasets.pixels import Picture, read_picture
from bowlab.features.features import Features
from bowlab.models.inputs import images_of
from bowlab.plots.html import Action, Html, data_uri, tag
from bowlab.runtime.parallel import threads

_OUTSIDE = (128, 128, 128)


class UnavailableError(OSError):
    """An image is "missing", or has "changed" since it was described."""


class Tile(NamedTuple):
    """A patch of a `Features`, or a whole image of an `ImageSet`, by number."""

    source: Features | ImageSet
    number: int
    action: Action | None = None
    mark: str = ""  # "chosen", "marked" or "dimmed"
    caption: str = ""

    @property
    def images(self) -> ImageSet:
        return images_of(self.source)

    @property
    def image(self) -> int:
        source, number = self.source, self.number
        return int(source.image_index[number]) if isinstance(source, Features) else number

    @property
    def label(self) -> int:
        """Its image's `main_class`."""
        return self.images.main_class[self.image]

    def frame(self, full_size: tuple[int, int]) -> tuple[float, float, float, float]:
        """The x, y, half side and angle of the square that it shows, given its image's size."""
        if isinstance(self.source, ImageSet):
            width, height = full_size
            return (width - 1) / 2, (height - 1) / 2, max(width, height) / 2, 0
        x, y = self.source.positions[self.number].tolist()
        return x, y, self.source.scales[self.number].item(), self.source.angles[self.number].item()

    def pixels(self, side: int) -> np.ndarray:
        """The square, turned upright. Grey lies beyond the image."""
        picture = picture_of(self.source, self.image)
        x, y, scale, angle = self.frame(picture.full_size)
        width = 2 * scale / picture.zoom.max()
        fine = side * min(max(int(width // side), 1), 3)  # Cut finely and shrunk, against aliasing.
        cos, sin = np.cos(angle), np.sin(angle)
        turn = np.array([[cos, -sin], [sin, cos]]) * (width / fine)
        corner = picture.from_full(np.array([x, y])) - turn.sum(axis=1) * (fine - 1) / 2
        warp, flags = np.column_stack([turn, corner]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cut = cv2.warpAffine(picture.pixels, warp, (fine, fine), flags=flags, borderValue=_OUTSIDE)
        return cv2.resize(cut, (side, side), interpolation=cv2.INTER_AREA)


def picture_of(source: Features | ImageSet, image: int) -> Picture:
    """One image, if it is still the one that was described. Recent files are decoded once."""
    images = images_of(source)
    if fault := images.fault(image):
        raise UnavailableError(fault)
    path = images.paths[image]
    picture = _decoded(path, present_digest(path)) if isinstance(path, Path) else read_picture(path)
    sizes = getattr(source, "image_sizes", None)  # The only check that 0.1.0's files allow.
    if sizes is not None and tuple(sizes[image]) != tuple(picture.full_size):
        raise UnavailableError("changed")
    return picture


@functools.lru_cache(maxsize=512)
def _decoded(path: Path, digest: str | None) -> Picture:
    try:
        return read_picture(path)
    except ValueError as error:
        raise UnavailableError("changed") from error


def encoded(pixels: np.ndarray, kind: str = "jpeg", quality: int = 85) -> str:
    """RGB or RGBA pixels, as the address of themselves."""
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, kind, quality=quality, method=2, compress_level=3)
    return data_uri(content.getvalue(), kind)


def _square(tile: Tile, side: int) -> Html:
    try:
        picture_of(tile.source, tile.image)  # Its file may have changed since it was last drawn.
    except UnavailableError as fault:
        return tag("span", fault, class_="fault")
    return _inline_square(weakref.ref(tile.source), tile.number, side)


@functools.lru_cache(maxsize=256)
def _inline_square(source: Any, number: int, side: int) -> Html:
    """`source` is a weak reference, so that the cache keeps no features alive."""
    return tag("img", class_="fill", src=encoded(Tile(source(), number).pixels(side)), alt="")


class Album:
    """Puts the pixels in the HTML, as a notebook needs. A page's album refers to them instead."""

    def squares(self, tiles: Iterable[Tile], side: int) -> list[Html]:
        """The picture of each tile, made on all cores."""
        with threads() as pool:
            return list(pool.map(lambda tile: _square(tile, side), tiles))

    def whole(self, features: Features, image: int, look: str) -> Html:
        """A whole picture, with these classes of style."""
        source = encoded(picture_of(features, image).pixels)
        return tag("img", class_=look, src=source, alt=features.images.title(image))


ALBUM = ContextVar("album", default=Album())  # noqa: B039
