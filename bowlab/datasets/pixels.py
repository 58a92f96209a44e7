"""From a file or an array to the picture that a person would see."""

import math
import struct
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from bowlab.datasets.decoding import RAW, UNSUPPORTED, Stored, decode, orientation
from bowlab.datasets.tones import as_bytes, without_alpha
from bowlab.runtime.files import PathLike, full_path, open_file

Source = Path | np.ndarray

MAX_SIDE = 640
_TURNS = {  # What undoes each EXIF orientation.
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# What the decoders raise, depending on the byte that is damaged.
_DAMAGE = (
    ArithmeticError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    struct.error,
)


class Picture(NamedTuple):
    """Upright 8-bit RGB pixels, at most MAX_SIDE long, and the (width, height) they came from."""

    pixels: np.ndarray
    full_size: tuple[int, int]

    @property
    def zoom(self) -> np.ndarray:
        """Full-size pixels to each of these pixels, along x and y."""
        return np.divide(self.full_size, self.pixels.shape[1::-1])

    @property
    def blank(self) -> bool:
        """Whether it is all one colour."""
        return all((row == self.pixels[0, 0]).all() for row in self.pixels)

    def to_full(self, positions: np.ndarray) -> np.ndarray:
        """Map (x, y) in these pixels to the full-size image. Pixel centres are whole numbers."""
        return (positions + 0.5) * self.zoom - 0.5

    def from_full(self, positions: np.ndarray) -> np.ndarray:
        """The inverse of `to_full`."""
        return (positions + 0.5) / self.zoom - 0.5


def as_source(value: PathLike | np.ndarray | Image.Image) -> Source:
    """An absolute path, or an upright array."""
    if isinstance(value, Image.Image):
        value.load()  # Pillow turns a TIFF as it loads, and drops the tag.
        return _samples(_upright(value, orientation(value)))
    return value if isinstance(value, np.ndarray) else full_path(value)


def read_picture(source: Source) -> Picture:
    """Decode an image file, or take an (h, w), (h, w, 3) or (h, w, 4) array."""
    if isinstance(source, np.ndarray):
        _check_array(source)
        return _as_picture(source)
    suffix = source.suffix.lower()
    with open_file(source) as file:
        try:
            if suffix in RAW:  # Most are TIFFs, in which only a thumbnail would be found.
                raise Image.UnidentifiedImageError
            return _as_picture(*decode(file))
        except Image.UnidentifiedImageError as error:
            if not source.stat().st_size:
                raise ValueError(f"{source} is empty. Copy it again, or remove it.") from error
            doubt = "" if suffix in UNSUPPORTED else "damaged, or "
            raise ValueError(
                f"{source} is {doubt}in a format that cannot be read. "
                "Save it as JPEG or PNG, or remove it."
            ) from error
        except Image.DecompressionBombError as error:
            limit = 2 * (Image.MAX_IMAGE_PIXELS or 0)
            raise ValueError(f"{source} has over {limit:,} pixels. Use a smaller copy.") from error
        except _DAMAGE as error:
            raise ValueError(f"{source} cannot be read: {error}") from error


def _check_array(array: np.ndarray) -> None:
    if array.dtype.kind not in "biuf":
        raise ValueError(f"An image holds real numbers, not {array.dtype}.")
    if array.size == 0 or array.ndim < 2 or array.shape[2:] not in [(), (1,), (3,), (4,)]:
        raise ValueError(
            f"An image is (h, w), (h, w, 3) or (h, w, 4), not shape {array.shape}. "
            "Put the bands last, and of many choose three: image[..., [0, 1, 2]]."
        )


def _as_picture(stored: Stored, exif_orientation: int = 1) -> Picture:
    image = stored if isinstance(stored, Image.Image) else _flattened(stored)
    if image.has_transparency_data or image.mode.startswith(("I", "F")):
        image = _flattened(_samples(image))
    width, height = image.size
    if (longest := max(width, height)) > MAX_SIDE:
        size = math.ceil(width * MAX_SIDE / longest), math.ceil(height * MAX_SIDE / longest)
        # A JPEG can be decoded at a half, a quarter or an eighth of its size, far faster.
        _, box = image.draft(None, (2 * size[0], 2 * size[1])) or (None, None)
        image = _as_rgb(image).resize(size, Image.Resampling.LANCZOS, box, reducing_gap=2)
    sideways = exif_orientation in (5, 6, 7, 8)
    pixels = _rgb_array(_upright(_as_rgb(image), exif_orientation))
    return Picture(pixels, (height, width) if sideways else (width, height))


def _flattened(samples: np.ndarray) -> Image.Image:
    """An opaque 8-bit image, from grey or RGB samples that an alpha band may follow."""
    samples = np.atleast_3d(samples)
    if samples.shape[2] in (1, 3):
        pixels = as_bytes(samples)
    else:
        pixels = without_alpha(as_bytes(samples[..., :-1]), as_bytes(samples[..., -1]))
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _samples(image: Image.Image) -> np.ndarray:
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these at 255.
        return np.asarray(image)
    return np.asarray(image.convert("RGBA") if image.has_transparency_data else _as_rgb(image))


def _as_rgb(image: Image.Image) -> Image.Image:
    return image if image.mode == "RGB" else image.convert("RGB")


def _rgb_array(image: Image.Image) -> np.ndarray:
    """Pillow keeps four bytes a pixel. It would hold the GIL to drop one, and OpenCV does not."""
    padded = np.frombuffer(image.tobytes("raw", "RGBX"), np.uint8)
    return cv2.cvtColor(padded.reshape(image.height, image.width, 4), cv2.COLOR_RGBA2RGB)


def _upright(image: Image.Image, exif_orientation: int) -> Image.Image:
    return image.transpose(_TURNS[exif_orientation]) if exif_orientation in _TURNS else image
