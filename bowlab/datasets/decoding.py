"""Image files as they are stored. Pillow reads most; it would clip or scramble the deep ones."""

import re
import struct
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile

from bowlab.datasets.tiff import decode_tiff

_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "GIF", "PPM", "AVIF", "JPEG2000")
RAW = {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".rw2"}
UNSUPPORTED = {".jxl", ".psd", ".svg", *RAW}
_TIFF_START = re.compile(rb"II[*+]\0|MM\0[*+]")
_HEIC_START = re.compile(rb"....ftyp(....)*(hei[cxms]|hev[cx])", re.DOTALL)

Stored = Image.Image | np.ndarray


def decode(file: BinaryIO) -> tuple[Stored, int]:
    """A file's picture, which Pillow may have yet to load, and its EXIF orientation."""
    start = file.read(40)
    file.seek(0)
    if _TIFF_START.match(start):
        return decode_tiff(file)
    image = _open_heic(file) if _HEIC_START.match(start) else Image.open(file, formats=_FORMATS)
    # A phone's further frames are previews and depth maps of the same photograph.
    if image.format not in ("MPO", "HEIF") and (n_frames := getattr(image, "n_frames", 1)) > 1:
        raise ValueError(
            f"it is a stack of {n_frames} frames. Choose one and pass it, such as "
            f"PIL.ImageSequence.all_frames(PIL.Image.open(path))[{n_frames // 2}]."
        )
    is_deep_png = image.format == "PNG" and ";16" in str(image.tile)
    if is_deep_png or image.format in ("PPM", "JPEG2000"):
        file.seek(0)
        samples = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
        if samples is not None and samples.dtype != np.uint8:
            if samples.ndim == 3:
                samples[..., :3] = samples[..., 2::-1]  # OpenCV puts blue first.
            return samples, orientation(image)
    return image, orientation(image)


def _open_heic(file: BinaryIO) -> ImageFile.ImageFile:
    try:
        import pillow_heif  # An extra, because its wheels are under the GPL.
    except ImportError as error:
        raise ValueError(
            "HEIC files need the extra bowlab[heic]. Install it with `pip install pillow-heif`."
        ) from error
    return pillow_heif.HeifImageFile(file)


def is_picture(path: Path) -> bool:
    """Whether a file is named as an image is, or starts as one does. It may still be unreadable."""
    suffix = path.suffix.lower()
    named = (".tif", ".tiff", ".heic", ".heif", *UNSUPPORTED)
    if suffix in named or Image.registered_extensions().get(suffix) in _FORMATS:
        return True
    try:
        with path.open("rb") as file:
            start = file.read(40)
            special = _TIFF_START.match(start) or _HEIC_START.match(start)
            return bool(special or Image.open(file, formats=_FORMATS))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        return isinstance(error, Image.DecompressionBombError)


def orientation(image: Image.Image) -> int:
    """The EXIF orientation. Viewers show a picture as it is stored if that cannot be read."""
    with suppress(SyntaxError, ValueError, struct.error):
        return image.getexif().get(ExifTags.Base.Orientation, 1)
    return 1
