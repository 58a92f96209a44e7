"""Image files as they are stored. Pillow reads most; it would clip or scramble the deep ones."""

import itertools
import math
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
            is_real = page.dtype is not None and page.dtype.kind in "iuf"
            if page.photometric in plain and is_real and page.bitspersample >= 8:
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
    pages, n_bands = _band_pages(tiff)
    # Each page is (separate bands, depth, h, w, interleaved bands).
    planes = [each.asarray(squeeze=False, maxworkers=1)[:, 0] for each in pages]
    samples = np.concatenate([*itertools.chain(*planes)], axis=2)[..., : n_bands + has_alpha]
    if _NO_DATA in page.tags and samples.dtype != np.uint8:
        samples = np.where(samples == page.nodata, np.float32("nan"), samples)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        samples = 255 - as_bytes(samples[..., :n_bands])
    return samples


def _band_pages(tiff: tifffile.TiffFile) -> tuple[list[tifffile.TiffPage], int]:
    """The pages that make the first picture, and whether it has 1 band or 3."""
    page = tiff.pages.first
    pages, axes = [page], page.axes
    n_bands = page.samplesperpixel - any(page.extrasamples)
    if page.ndim == 2 and (tiff.is_imagej or tiff.is_ome) and "C" in tiff.series[0].axes:
        stack = tiff.series[0]  # A microscope's channels, a page each.
        axes, place = stack.axes.replace("C", "S"), stack.axes.index("C")
        n_bands, stride = stack.shape[place], math.prod(stack.shape[place + 1 : -2])
        pages = [each.aspage() for each in stack[: n_bands * stride : stride] if each]
        if len(pages) < n_bands:
            raise ValueError("some of its channels are in other files, which are missing.")
    elif page.ndim == 2 and 8 * page.imagewidth < min(page.imagelength, len(tiff.pages)):
        axes, n_bands = "YXS", page.imagewidth  # An array that was saved as a page a row.
        pages = []
    if pages and (n_bands in (1, 3) or (n_bands, page.photometric) == (4, PHOTOMETRIC.RGB)):
        return pages, min(n_bands, 3)
    choices = {"Y": ":", "X": ":", "S": str([0, 1, min(2, n_bands - 1)])}
    index = ", ".join(choices.get(axis, "0") for axis in axes)
    bands_last = "" if axes.endswith("S") else ".transpose(1, 2, 0)"
    raise ValueError(
        f"it has {n_bands} bands. Choose three and pass them as an array, such as "
        f"tifffile.imread(path)[{index}]{bands_last}."
    )
