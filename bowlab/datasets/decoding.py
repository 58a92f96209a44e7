"""Image files as they are stored. Pillow reads most; it would clip or scramble the deep ones."""

import struct
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
import pi_heif
import tifffile
from PIL import Image
from tifffile import PHOTOMETRIC

from bowlab.datasets.tones import as_bytes

pi_heif.register_heif_opener()

FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF", "PPM", "AVIF", "JPEG2000", "HEIF")
RAW = {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".rw2"}
UNSUPPORTED = {".jxl", ".psd", ".svg", *RAW}
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_ORIENTATION, _NO_DATA = 274, 42113  # The numbers of two tags.

Stored = Image.Image | np.ndarray


def decode(file: BinaryIO) -> tuple[Stored, int]:
    """A file's first frame, which Pillow may have yet to load, and its EXIF orientation."""
    if _is_tiff(file):
        with tifffile.TiffFile(file) as tiff:
            page = tiff.pages.first
            plain = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB)
            if page.photometric in plain and page.dtype is not None and page.bitspersample >= 8:
                return _tiff_samples(tiff), page.tags.valueof(_ORIENTATION, 1)
    image = Image.open(file, formats=FORMATS)
    if image.format == "TIFF":
        image.load()  # This turns it, and drops the tag.
    elif image.format in ("PPM", "JPEG2000") or (
        image.format == "PNG" and ";16" in str(image.tile)
    ):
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


def _tiff_samples(tiff: tifffile.TiffFile) -> np.ndarray:
    """(h, w, bands) samples: grey or RGB, and then alpha if the file has it."""
    page = tiff.pages.first
    if page.imagewidth * page.imagelength > 2 * (Image.MAX_IMAGE_PIXELS or np.inf):
        raise Image.DecompressionBombError
    has_alpha = any(page.extrasamples)  # An extra band of no stated meaning is marked 0.
    n_bands = page.samplesperpixel - has_alpha
    if page.ndim == 2 and 8 * page.imagewidth < min(page.imagelength, len(tiff.pages)):
        n_bands = page.imagewidth  # An (h, w, bands) array that was saved as a page a row.
    if n_bands not in (1, 3) and (n_bands, page.photometric) != (4, PHOTOMETRIC.RGB):
        choice = "[[0, 1, 2]].transpose(1, 2, 0)" if page.axes[0] == "S" else "[..., [0, 1, 2]]"
        raise ValueError(
            f"it has {n_bands} bands. Choose three and pass them as an array, such as "
            f"tifffile.imread(path){choice}."
        )
    planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # (separate, h, w, interleaved)
    samples = np.concatenate(planes, axis=2)[..., : min(n_bands, 3) + has_alpha]
    if _NO_DATA in page.tags and samples.dtype != np.uint8:
        samples = np.where(samples == page.nodata, np.float32("nan"), samples)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        samples = 255 - as_bytes(samples[..., :n_bands])
    return samples
