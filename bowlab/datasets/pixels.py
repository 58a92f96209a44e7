"""From a file or an array to the picture that a person would see."""

import hashlib
import math
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from bowlab.runtime.files import PathLike

Source = Path | np.ndarray

MAX_SIDE = 640
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF", "PPM", "AVIF", "JPEG2000")
_RAW = {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".rw2"}
UNSUPPORTED = {".heic", ".heif", ".jxl", ".psd", ".svg", *_RAW}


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
        image = ImageOps.exif_transpose(value)
        return np.asarray(image if image.mode[0] in "IF" else image.convert("RGBA"))
    return value if isinstance(value, np.ndarray) else Path(value).expanduser().absolute()


def read_picture(source: Source) -> Picture:
    """Decode an image file, or take an (h, w), (h, w, 3) or (h, w, 4) array."""
    if isinstance(source, np.ndarray):
        return _as_picture(Image.fromarray(_as_bytes(source)))
    suffix = source.suffix.lower()
    with source.open("rb") as file:
        try:
            # Most raw files are TIFFs, in which Pillow would find only the thumbnail.
            image = Image.open(file, formats=[] if suffix in _RAW else FORMATS)
            image.load()
            with suppress(SyntaxError):  # Viewers show a picture with broken EXIF as it is stored.
                ImageOps.exif_transpose(image, in_place=True)
            return _as_picture(image)
        except Image.UnidentifiedImageError as error:
            cause = "is in" if suffix in UNSUPPORTED else "is damaged, or in"
            cause += " a format that cannot be read. Save it as JPEG or PNG"
            cause = cause if source.stat().st_size else "is empty. Copy it again"
            raise ValueError(f"{source} {cause}, or remove it.") from error
        except Image.DecompressionBombError as error:
            limit = 2 * (Image.MAX_IMAGE_PIXELS or 0)
            raise ValueError(f"{source} has over {limit:,} pixels. Use a smaller copy.") from error
        except (OSError, SyntaxError, ValueError) as error:
            raise ValueError(f"{source} cannot be read: {error}") from error


def is_picture(path: Path) -> bool:
    """Whether a file starts as an image does, whatever its name."""
    try:
        Image.open(path, formats=FORMATS).close()
    except Image.DecompressionBombError:
        return True
    except (OSError, ValueError):
        return False
    return True


def content_digest(source: Source) -> str:
    """A digest that changes with the image, and not with its name or place."""
    if isinstance(source, np.ndarray):
        layout = f"{source.shape}{source.dtype}".encode()
        return hashlib.sha1(layout + source.tobytes()).hexdigest()
    return hashlib.sha1(source.read_bytes()).hexdigest()


def _as_picture(image: Image.Image) -> Picture:
    full_size = image.size
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these at 255.
        image = Image.fromarray(_as_bytes(np.asarray(image)))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", full_size, "white"), image.convert("RGBA"))
    if image.mode != "RGB":
        image = image.convert("RGB")
    if max(full_size) > MAX_SIDE:
        width, height = (math.ceil(side * MAX_SIDE / max(full_size)) for side in full_size)
        image = image.resize((width, height), Image.Resampling.LANCZOS, reducing_gap=2)
    return Picture(np.asarray(image), full_size)


def _as_bytes(array: np.ndarray) -> np.ndarray:
    if array.size == 0 or not (array.ndim == 2 or array.shape[2:] in [(1,), (3,), (4,)]):
        raise ValueError(f"An image is (h, w), (h, w, 3) or (h, w, 4), not shape {array.shape}.")
    array = array[..., 0] if array.shape[2:] == (1,) else array
    if array.dtype == np.uint8:
        return array
    low, high = array.min(), array.max()
    # Cameras and microscopes put 10, 12 or 14 bits in 16, so white is the least that fits.
    depth = next((bits for bits in (8, 10, 12, 14) if high < 2**bits), 16)
    white = 1 if array.dtype.kind in "fb" else 2**depth - 1
    if not (low >= -1e-3 and high <= white + 1e-3):
        raise ValueError(
            f"{array.dtype.name} pixels must lie between 0 and {white}, and these span "
            f"{low} to {high}. Rescale them, or convert them to uint8."
        )
    return np.rint(array * (255 / white)).astype(np.uint8)
