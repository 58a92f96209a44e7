"""Drawn images that stand in for the real data sets, so that everything runs offline."""

import functools
import json
from collections.abc import Callable, Sequence

import cv2
import numpy as np
import pandas as pd
from PIL import Image, PngImagePlugin

from bowlab.datasets.image_set import ImageSet
from bowlab.datasets.pen import Part, Pen
from bowlab.datasets.toy_drawings import OBJECTS, STRAY_PARTS, bush
from bowlab.runtime.cache import fingerprint
from bowlab.runtime.checks import check_count
from bowlab.runtime.files import atomic_write
from bowlab.runtime.loaded import code_fingerprint
from bowlab.runtime.parallel import map_jobs
from bowlab.runtime.scratch import scratch_folder

_FINE = 2  # Drawn at twice the size and then shrunk, for smooth edges.
# Where objects may stand, as (x, y, radius) in pixels, and the image's (height, width).
_PORTRAIT = ((120, 100, 80),), (200, 240)
_SCENE = ((56, 52, 42), (168, 52, 42), (56, 128, 42), (168, 128, 42)), (180, 224)


def make_toy_objects(n_per_class: int = 36, *, seed: int = 0) -> ImageSet:
    """Draw eight classes of object, one to an image, in varied pose, light and clutter.

    The classes share wheels, windows, eyes and leaves. `part_table()` locates the visible ones.

    Parameters
    ----------
    n_per_class : int
    seed : int
        The same seed gives the same pictures.

    Returns
    -------
    ImageSet
        PNG files, drawn once and kept beside the cache. `clear_cache` leaves them.

    Examples
    --------
    >>> images = make_toy_objects(2)
    >>> len(images), len(images.classes)
    (16, 8)
    """
    labels = np.repeat(list(OBJECTS), check_count("n_per_class", n_per_class))
    return _draw_set("toy objects", [[name] for name in labels], _PORTRAIT, labels, seed)


def make_toy_scenes(n_images: int = 240, *, seed: int = 0) -> ImageSet:
    """Draw scenes of one to three toy objects, labelled with a table like VOC's.

    Parameters
    ----------
    n_images : int
    seed : int
        The same seed gives the same pictures.

    Returns
    -------
    ImageSet
        Its `labels` have a column for each of the eight classes: 1 present, -1 absent.

    Examples
    --------
    >>> make_toy_scenes(5).labels.shape
    (5, 8)
    """
    rng = np.random.default_rng(seed)
    casts = [
        rng.choice(list(OBJECTS), rng.integers(1, 4), replace=False).tolist()
        for _ in range(check_count("n_images", n_images))
    ]
    labels = pd.DataFrame({name: [1 if name in cast else -1 for cast in casts] for name in OBJECTS})
    return _draw_set("toy scenes", casts, _SCENE, labels, seed)


def _draw_set(
    name: str, casts: list[list[str]], layout: tuple, labels: np.ndarray | pd.DataFrame, seed: int
) -> ImageSet:
    code = code_fingerprint("datasets/toy.py", "datasets/toy_drawings.py", "datasets/pen.py")
    folder = scratch_folder() / "toys" / fingerprint(name, casts, seed, code)[:12]
    places, shape = layout
    paths = [folder / "-".join(cast) / f"{number:04}.png" for number, cast in enumerate(casts)]

    def parts_of(number: int) -> list[Part]:
        """Draw a picture, unless it is on disk. Its file keeps its parts."""
        if not paths[number].exists():
            rng = np.random.default_rng([seed, number])
            pixels, parts = _draw(casts[number], places, shape, rng)
            notes = PngImagePlugin.PngInfo()
            notes.add_text("parts", json.dumps(parts))
            with atomic_write(paths[number]) as file:
                Image.fromarray(pixels).save(file, "PNG", pnginfo=notes, compress_level=1)
        with Image.open(paths[number]) as image:
            return [tuple(part) for part in json.loads(image.info["parts"])]

    parts = list(map_jobs(parts_of, range(len(paths)), "Drawing"))
    return ImageSet(paths, labels, name=name, parts=parts)


def _draw(
    cast: list[str], places: Sequence[tuple], shape: tuple[int, int], rng: np.random.Generator
) -> tuple[np.ndarray, list[Part]]:
    canvas = _backdrop(shape, rng)
    drawn: list[tuple[Part, np.ndarray]] = []

    def place(draw: Callable[[Pen], None], x: float, y: float, radius: float) -> None:
        pen = Pen(canvas, _pose(x, y, radius, rng), rng)
        draw(pen)
        drawn.extend((part, _centre_pixels(canvas, part)) for part in pen.parts)

    for _ in range(rng.integers(1, 6)):
        stray = STRAY_PARTS[rng.integers(len(STRAY_PARTS))]
        x, y = rng.uniform(0, shape[::-1])
        place(functools.partial(stray, x=0.01, y=0, r=1), x, y, 11)
    for name, (x, y, radius) in zip(cast, rng.permutation(places), strict=False):
        place(OBJECTS[name], x, y, radius)
        if rng.random() < 0.7:
            right, down = radius * rng.uniform(-0.7, 0.7), radius * rng.uniform(0, 0.6)
            place(bush, x + right, y + down, radius / 2)
    sharp = cv2.resize(canvas, shape[::-1], interpolation=cv2.INTER_AREA).astype(np.float32)
    pixels: np.ndarray = cv2.GaussianBlur(sharp, (0, 0), rng.uniform(0.2, 0.8))
    pixels *= 1 + 0.12 * _smooth_noise(shape, 3, rng)[..., None]
    pixels += rng.normal(0, rng.uniform(1, 5), (*shape, 1))
    parts = [
        (name, (x + 0.5) / _FINE - 0.5, (y + 0.5) / _FINE - 0.5, radius / _FINE)
        for (name, x, y, radius), seen in drawn
        if seen.size and np.array_equal(seen, _centre_pixels(canvas, (name, x, y, radius)))
    ]
    return np.clip(pixels, 0, 255).astype(np.uint8), parts


def _centre_pixels(canvas: np.ndarray, part: Part) -> np.ndarray:
    """The pixel at a part's centre, or none if it is outside. If it changes, the part is hidden."""
    x, y = round(part[1]), round(part[2])
    return canvas[y : y + 1, x : x + 1].copy() if min(x, y) >= 0 else np.empty(0)


def _pose(x: float, y: float, radius: float, rng: np.random.Generator) -> np.ndarray:
    turn = rng.normal(0, 0.35)
    shift = rng.uniform(-0.15, 0.15, 2) * radius
    rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    stretch = radius * rng.uniform(0.7, 1.15) * rng.uniform(0.9, 1.1, 2)
    stretch[0] *= rng.choice([-1, 1])  # Half are mirrored.
    return _FINE * np.column_stack([rotation * stretch, shift + np.array([x, y])])


def _backdrop(shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Sky over ground, with clouds, stones and twigs."""
    height, width = _FINE * shape[0], _FINE * shape[1]
    sky = np.array([176, 204, 228]) * rng.uniform(0.7, 1.1) + rng.uniform(-18, 18, 3)
    ground = np.array([150, 164, 118]) * rng.uniform(0.7, 1.25) + rng.uniform(-18, 18, 3)
    blend = np.clip((np.linspace(0, 1, height) - rng.uniform(0.45, 0.75)) * 12, 0, 1)[:, None, None]
    mottle = 1 + 0.05 * _smooth_noise((height, width), 16, rng)[..., None]
    canvas = np.clip((sky + blend * (ground - sky)) * mottle, 0, 255).astype(np.uint8)
    pen = Pen(canvas, _FINE * np.eye(2, 3), rng)
    for _ in range(rng.integers(20, 56)):
        x, y = rng.uniform(0, shape[1]), rng.uniform(0, shape[0])
        colour = canvas[int(_FINE * y), int(_FINE * x)] * rng.choice([0.55, 0.7, 1.3])
        if rng.random() < 0.7:
            pen.oval(colour, x, y, rng.uniform(3, 11), rng.uniform(2, 6), rng.normal(0, 0.5))
        else:
            pen.line(colour, 1.5, np.cumsum(rng.normal(0, 8, (3, 2)), axis=0) + np.array([x, y]))
    return canvas


def _smooth_noise(shape: tuple[int, int], knots: int, rng: np.random.Generator) -> np.ndarray:
    return cv2.resize(rng.normal(size=(knots, knots)), shape[::-1], interpolation=cv2.INTER_CUBIC)
