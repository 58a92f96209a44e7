"""An image's contrast and noise, which the detectors measure their thresholds against.

Both follow the pixels when these are scaled, and ignore an offset, so the keypoints do not depend
on exposure. Both are in grey levels.
"""

import math

import cv2
import numpy as np

from bowlab.datasets.tones import without_specks

_LEAST_CONTRAST = 16  # Below this, the steps of rounding and compression would pass for blobs.


def contrast(grey: np.ndarray) -> float:
    """From the darkest part of a uint8 image to the brightest; 255 if it is nearly flat."""
    span = float(np.ptp(without_specks(grey)))
    return span if span >= _LEAST_CONTRAST else 255.0


def noise(grey: np.ndarray) -> float:
    """The deviation of white noise that is as rough as the smoothest sixteenth of a uint8 image.

    It is read from sums of 2 × 2 pixels, since cameras and compression smooth the finest grain.
    Second differences along both axes then cancel shading, as in Immerkær's estimate.
    """
    sums = cv2.boxFilter(grey, cv2.CV_32F, (2, 2), normalize=False)[::2, ::2]
    differences = cv2.Sobel(sums, -1, 2, 2, ksize=3)
    roughness = cv2.resize(np.abs(differences), (4, 4), interpolation=cv2.INTER_AREA)
    # The sums double a deviation, and the differences multiply it by 6.
    return float(roughness.min()) * math.sqrt(math.pi / 2) / (2 * 6)
