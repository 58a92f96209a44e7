"""Image files as they are stored. Pillow reads most; it would clip or scramble the deep ones."""

import struct
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
import pi_heif
import tifffile
from PIL import ExifTags, Image

from bowlab.datasets.tiff import is_plain, tiff_samples

pi_heif.register_heif_opener()

FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF", "PPM", "AVIF", "JPEG2000", "HEIF")
RAW = {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".rw2"}
UNSUPPORTED = {".jxl", ".psd", ".svg", *RAW}
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_ORIENTATION = ExifTags.Base.Orientation

Stored = Image.Image | np.ndarray


def decode(file: BinaryIO) -> tuple[Stored, int]:
    """A file's first frame, which Pillow may have yet to load, and its EXIF orientation."""
    if _is_tiff(file):
        with tifffile.TiffFile(file) as tiff:
            if is_plain(tiff):
                return tiff_samples(tiff), tiff.pages.first.tags.valueof(_ORIENTATION, 1)
    image = Image.open(file, formats=FORMATS)
    is_deep_png = image.format == "PNG" and ";16" in str(image.tile)
    if image.format == "TIFF":
        image.load()  # This turns it, and drops the tag.
    elif is_deep_png or image.format in ("PPM", "JPEG2000"):
        file.seek(0)
        samples = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
        if samples is not None and samples.dtype != np.uint8:
            if samples.ndim == 3:
                samples[..., :3] = samples[..., 2::-1]  # OpenCV puts blue first.
            return samples, orientation(image)
    return image, orientation(image)


def is_picture(path: Path) -> bool:
    """Whether a file starts as an image does, whatever its name."""
    try:
        with path.open("rb") as file:
            return _is_tiff(file) or bool(Image.open(file, formats=FORMATS))
    except Image.DecompressionBombError:
        return True
    except (OSError, ValueError):
        return False


def orientation(image: Image.Image) -> int:
    """The EXIF orientation. Viewers show a picture as it is stored if that cannot be read."""
    with suppress(SyntaxError, ValueError, struct.error):
        return image.getexif().get(_ORIENTATION, 1)
    return 1


def _is_tiff(file: BinaryIO) -> bool:
    start = file.read(4)
    file.seek(0)
    return start in _TIFF_STARTS
