"""Pixels to look at: patches cut at their own scale, and images with outlines and heat."""

import functools
from pathlib import Path

import cv2
import numpy as np
from matplotlib.colors import to_rgb

from bowlab.datasets.image_set import ImageSet
from bowlab.datasets.pixels import MAX_SIDE, Picture, read_picture
from bowlab.features.features import Features
from bowlab.plots.colours import BLUE, ORANGE

TILE = 56  # The side of a patch, in pixels.
_OUTSIDE = (128, 128, 128)
_HEAT_SHRINK = 4


def picture_of(images: ImageSet, index: int) -> Picture:
    """One image, decoded again only if its file has changed."""
    source = images.paths[index]
    if isinstance(source, np.ndarray):
        return read_picture(source)
    if not source.exists():
        raise FileNotFoundError(
            f"{source} is gone. Put the images back there to see their patches."
        )
    status = source.stat()
    return _recent_picture(source, status.st_mtime_ns, status.st_size)


@functools.lru_cache(maxsize=512)
def _recent_picture(path: Path, modified: int, size: int) -> Picture:
    return read_picture(path)


def cut_patch(features: Features, row: int, side: int = TILE) -> np.ndarray:
    """The square that a descriptor describes, turned upright. Grey lies beyond the image."""
    picture = picture_of(features.images, features.image_index[row])
    width = 2 * features.scales[row] / picture.zoom.max()
    fine = side * int(np.clip(width // side, 1, 4))  # Cut finely and shrunk, against aliasing.
    cos, sin = np.cos(features.angles[row]), np.sin(features.angles[row])
    turn = np.array([[cos, -sin], [sin, cos]]) * (width / fine)
    corner = picture.from_full(features.positions[row]) - turn.sum(axis=1) * (fine - 1) / 2
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warp = np.column_stack([turn, corner])
    patch = cv2.warpAffine(picture.pixels, warp, (fine, fine), flags=flags, borderValue=_OUTSIDE)
    return cv2.resize(patch, (side, side), interpolation=cv2.INTER_AREA)


def thumbnail(images: ImageSet, index: int, side: int) -> np.ndarray:
    """A whole image, fitted into a square."""
    pixels = picture_of(images, index).pixels
    height, width = (max(side * each // max(pixels.shape[:2]), 1) for each in pixels.shape[:2])
    square = np.full((side, side, 3), _OUTSIDE, np.uint8)
    top, left = (side - height) // 2, (side - width) // 2
    fitted = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
    square[top : top + height, left : left + width] = fitted
    return square


def annotate(
    scene: Features,
    outlined: np.ndarray,
    chosen: int | None = None,
    heat: np.ndarray | None = None,
) -> np.ndarray:
    """The image of a one-image `scene`, with some patches in white and the `chosen` in yellow.

    `heat` has a value for each patch. Orange is positive and blue negative.
    """
    picture = picture_of(scene.images, 0)
    zoom = MAX_SIDE / max(picture.full_size)
    size = [max(round(zoom * side), 1) for side in picture.full_size]
    pixels = cv2.resize(picture.pixels, size, interpolation=cv2.INTER_CUBIC)
    centres, radii = (scene.positions + 0.5) * zoom - 0.5, scene.scales * zoom
    if heat is not None:
        pixels = _tinted(pixels, _heat_field(centres, radii, heat, pixels.shape))
    turns = np.exp(1j * scene.angles) * radii
    corners = centres @ [[1], [1j]] + np.outer(turns, [1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j])
    squares = np.rint(np.stack([corners.real, corners.imag], axis=-1)).astype(np.int32)
    strokes = [
        (outlined, (255, 255, 255), 2),
        ([] if chosen is None else [chosen], (255, 212, 0), 4),
    ]
    for rows, colour, width in strokes:
        for ink, extra in (((0, 0, 0), 2), (colour, 0)):
            cv2.polylines(pixels, list(squares[rows]), True, ink, width + extra, cv2.LINE_AA)
    return pixels


def _heat_field(
    centres: np.ndarray, radii: np.ndarray, heat: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    """Each patch's value spread as a Gaussian, scaled so that the strongest place is ±1."""
    across, down = (
        np.exp(-2 * ((np.arange(0, side, _HEAT_SHRINK) - middle[:, None]) / radii[:, None]) ** 2)
        for side, middle in zip(shape[1::-1], centres.T, strict=True)
    )
    field = (down.T * (heat / radii)) @ across
    return cv2.resize((field / max(np.abs(field).max(), 1e-30)).astype(np.float32), shape[1::-1])


def _tinted(pixels: np.ndarray, field: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    inks = np.rint(255 * np.array([to_rgb(BLUE), to_rgb(ORANGE)])).astype(np.uint8)
    cover = 0.85 * np.abs(field) ** 0.7
    return cv2.blendLinear(inks.take(field > 0, axis=0), grey, cover, 1 - cover)
