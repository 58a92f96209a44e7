"""The first picture of a TIFF, from the many ways in which its bands can be laid out."""

import math

import numpy as np
from PIL import Image
from tifffile import PHOTOMETRIC, TiffFile, TiffPage

from bowlab.datasets.tones import as_bytes


def is_plain(tiff: TiffFile) -> bool:
    """Whether it holds grey or RGB numbers of a byte or more. Pillow reads the other kinds."""
    page = tiff.pages.first
    colours = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB)
    is_real = page.dtype is not None and page.dtype.kind in "iuf"
    return page.photometric in colours and is_real and page.bitspersample >= 8


def tiff_samples(tiff: TiffFile) -> np.ndarray:
    """(h, w, bands) samples: grey or RGB, and then alpha if the file has it."""
    page = tiff.pages.first
    if page.imagewidth * page.imagelength > 2 * (Image.MAX_IMAGE_PIXELS or np.inf):
        raise Image.DecompressionBombError
    has_alpha = any(page.extrasamples)  # An extra band of no stated meaning is marked 0.
    pages, n_bands = _band_pages(tiff)
    # Each page is (separate bands, depth, h, w, interleaved bands).
    arrays = [each.asarray(squeeze=False, maxworkers=1) for each in pages]
    planes = [plane for array in arrays for plane in array[:, 0]]
    samples = np.concatenate(planes, axis=2)[..., : n_bands + has_alpha]
    if "GDAL_NODATA" in page.tags and samples.dtype != np.uint8:
        samples = np.where(samples == page.nodata, np.float32("nan"), samples)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        samples = 255 - as_bytes(samples[..., :n_bands])
    return samples


def _band_pages(tiff: TiffFile) -> tuple[list[TiffPage], int]:
    """The pages that make the first picture, and whether it has 1 band or 3."""
    page = tiff.pages.first
    if page.ndim == 2 and (tiff.is_imagej or tiff.is_ome) and "C" in tiff.series[0].axes:
        return _channel_pages(tiff)
    if page.ndim == 2 and 8 * page.imagewidth < min(page.imagelength, len(tiff.pages)):
        raise _too_many_bands(page.imagewidth, "YXS")  # An array that was saved as a page a row.
    n_bands = page.samplesperpixel - any(page.extrasamples)
    is_rgb_with_spare = n_bands == 4 and page.photometric == PHOTOMETRIC.RGB
    if n_bands not in (1, 3) and not is_rgb_with_spare:
        raise _too_many_bands(n_bands, page.axes)
    return [page], min(n_bands, 3)


def _channel_pages(tiff: TiffFile) -> tuple[list[TiffPage], int]:
    """A microscope's channels have a page each, among those of other times and depths."""
    stack = tiff.series[0]
    axis = stack.axes.index("C")
    n_bands = stack.shape[axis]
    stride = math.prod(stack.shape[axis + 1 : -2])
    pages = [each.aspage() for each in stack[: n_bands * stride : stride] if each]
    if len(pages) < n_bands:
        raise ValueError("some of its channels are in other files, which are missing.")
    if n_bands not in (1, 3):
        raise _too_many_bands(n_bands, stack.axes.replace("C", "S"))
    return pages, n_bands


def _too_many_bands(n_bands: int, axes: str) -> ValueError:
    """The error, with a line of Python that suits the file's axes. S is that of the bands."""
    choices = {"Y": ":", "X": ":", "S": str([0, 1, min(2, n_bands - 1)])}
    index = ", ".join(choices.get(axis, "0") for axis in axes)
    bands_last = "" if axes.endswith("S") else ".transpose(1, 2, 0)"
    return ValueError(
        f"it has {n_bands} bands. Choose three and pass them as an array, such as "
        f"tifffile.imread(path)[{index}]{bands_last}."
    )
