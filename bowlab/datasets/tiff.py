"""The one picture in a TIFF, which may also hold thumbnails. A stack of pictures is refused."""

import math
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image
from tifffile import PHOTOMETRIC, TiffFile, TiffPageSeries

from bowlab.datasets.tones import as_bytes

_PLAIN = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB)


def decode_tiff(file: BinaryIO) -> tuple[Image.Image | np.ndarray, int]:
    """The picture and its EXIF orientation. An array is grey or RGB, and perhaps then alpha."""
    with TiffFile(file) as tiff:
        series, axes = _picture(tiff)
        page = series.keyframe
        if page.photometric not in _PLAIN or page.bitspersample < 8 or series.dtype.kind == "c":
            if page.is_subifd:
                raise Image.UnidentifiedImageError
            image = Image.open(file, formats=["TIFF"])
            image.seek(page.index)
            return image.copy(), 1  # Pillow turns a TIFF as it loads.
        samples = series.asarray(maxworkers=1).reshape(list(axes.values()))
    if "S" in axes:
        samples = np.moveaxis(samples, list(axes).index("S"), -1)
        samples = samples[..., : 3 + any(page.extrasamples)]  # A spare band is marked 0.
    if "GDAL_NODATA" in page.tags and samples.dtype != np.uint8:
        samples = np.where(samples == page.nodata, np.float32("nan"), samples)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        samples = 255 - as_bytes(np.atleast_3d(samples)[..., :1])
    return samples, page.tags.valueof(ExifTags.Base.Orientation, 1)


def _picture(tiff: TiffFile) -> tuple[TiffPageSeries, dict[str, int]]:
    """The largest picture, and the length of its axes: Y, X and, for bands, perhaps S."""
    areas = [
        0 if each.keyframe.is_mask else each.keyframe.imagewidth * each.keyframe.imagelength
        for each in tiff.series
    ]
    number = int(np.argmax(areas))
    series, page = tiff.series[number], tiff.series[number].keyframe
    if (n_pictures := sum(2 * area > areas[number] for area in areas)) > 1:
        raise ValueError(
            f"it holds {n_pictures} pictures. Choose one and pass it as an array, such as "
            f"tifffile.imread(path, series={number})."
        )
    if areas[number] > 2 * (Image.MAX_IMAGE_PIXELS or np.inf):
        raise Image.DecompressionBombError
    axes = series.axes if "S" in series.axes else series.axes.replace("C", "S")
    if axes == "QYX" and 8 * series.shape[2] < min(series.shape[:2]):
        axes = "YXS"  # An array of many bands, which was saved as a page for each row.
    sizes = dict(zip(axes, series.shape, strict=True))
    depth = series.size // math.prod(sizes.get(axis, 1) for axis in "YXS")
    n_bands = sizes.get("S", 1) - any(page.extrasamples)
    has_colours = n_bands == 4 and page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.SEPARATED)
    read = f"tifffile.imread(path, series={number})" if number else "tifffile.imread(path)"
    bands = "" if "S" not in axes or axes.endswith("S") else ".transpose(1, 2, 0)"
    if too_many := n_bands not in (1, 3) and not has_colours:
        bands += f"[..., {[0, 1, min(2, n_bands - 1)]}]"
    if depth > 1:
        stacked = tuple(place for place, axis in enumerate(axes) if axis not in "YXS")
        middle = [str(n // 2) if place in stacked else ":" for place, n in enumerate(series.shape)]
        raise ValueError(
            f"it is a stack of {depth} slices or times. Pass one slice as an array, such as "
            f"{read}[{', '.join(middle[: stacked[-1] + 1])}]{bands}, or a projection, such as "
            f"{read}.max(axis={stacked}){bands}."
        )
    if too_many:
        raise ValueError(
            f"it has {n_bands} bands. Pass three of them as an array, such as {read}{bands}."
        )
    if series.is_multifile or any(each is None for each in series):
        raise ValueError(f"some of its channels are in other files. Pass {read}{bands} instead.")
    return series, {axis: size for axis, size in sizes.items() if axis in "YXS"}
