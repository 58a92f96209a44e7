"""The colour of every cell of a grid."""

import cv2
import numpy as np

from bowlab.features.extractor import Extractor
from bowlab.features.resizing import describe_resized
from bowlab.runtime.checks import check_count

# OpenCV keeps L*, a* and b* in bytes. These give them back in hundreds.
_OFFSET = np.array([0, 128, 128], np.float32)
_UNIT = np.array([255, 100, 100], np.float32)
# Lightness counts for half, as it changes with the lighting more than hue does.
_WEIGHTS = np.array([0.5, 1, 1], np.float32)


class DenseColour(Extractor):
    """The colour of each square cell of a grid, and how much the colour varies inside it.

    A descriptor has six numbers: the means of L*, a* and b*, and their standard deviations.
    In a grey picture it describes brightness and roughness.

    Parameters
    ----------
    size : int
        The side of a cell in pixels.
    resize : int or None
        First scale each image, keeping its shape, to about `resize` × `resize` pixels in area.

    Examples
    --------
    >>> import bowlab
    >>> DenseColour(16).extract(bowlab.make_toy_objects(1))
    <Features: 1,904 descriptors of length 6, from 8 images>
    """

    kind = "colour"
    weight = 0.5
    quick = True
    describes_blanks = True

    def __init__(self, size: int = 8, *, resize: int | None = 256) -> None:
        self.size = size
        self.resize = resize

    def describe(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return describe_resized(self._describe_cells, pixels, self.resize)

    def _describe_cells(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        size = check_count("size", self.size)
        rows, columns = pixels.shape[0] // size, pixels.shape[1] // size
        if not rows * columns:
            return np.empty((0, 4)), np.empty((0, 6))
        lab = cv2.cvtColor(pixels[: rows * size, : columns * size], cv2.COLOR_RGB2Lab)
        values = lab.astype(np.float32)
        mean, square = (
            cv2.resize(each, (columns, rows), interpolation=cv2.INTER_AREA).reshape(-1, 3)
            for each in (values, values**2)
        )
        deviation = np.sqrt(np.maximum(square - mean**2, 0))
        y, x = np.mgrid[:rows, :columns].reshape(2, -1) * size + (size - 1) / 2
        frames = np.column_stack([x, y, np.full(len(x), size / 2), np.zeros(len(x))])
        return frames, np.hstack([mean - _OFFSET, 2 * deviation]) * np.tile(_WEIGHTS / _UNIT, 2)
