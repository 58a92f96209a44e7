"""Describing pictures at one size, so that words do not depend on resolution."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from bowlab.runtime.checks import check_count

Patches = tuple[np.ndarray, np.ndarray]  # Frames and descriptors.


def describe_resized(
    describe: Callable[[np.ndarray], Patches], pixels: np.ndarray, resize: int | None
) -> Patches:
    """Describe a copy that is `resize` × `resize` in area, with frames in the given pixels."""
    if resize is None:
        return describe(pixels)
    shape = np.array(pixels.shape[1::-1])
    factor = math.sqrt(check_count("resize", resize) ** 2 / shape.prod())
    scaled = np.maximum(np.rint(shape * factor), 1).astype(int)
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR
    frames, descriptors = describe(cv2.resize(pixels, scaled.tolist(), interpolation=method))
    zoom = (shape / scaled).astype(np.float32)
    frames[:, :2] = (frames[:, :2] + 0.5) * zoom - 0.5
    frames[:, 2] *= math.sqrt(shape.prod() / scaled.prod())
    return frames, descriptors
