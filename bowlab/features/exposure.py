"""An image's contrast and noise, which the detectors measure their thresholds against.

Both follow the pixels when these are scaled, and ignore an offset, so the keypoints do not depend
on exposure. Both are in grey levels.
"""

import math

import cv2
import numpy as np

from bowlab.datasets.tones import without_specks

_LEAST_CONTRAST = 16  # Below this, the steps of rounding and compression would pass for blobs.
_MARK_REACH = 0.65  # A mark is at least this share of the way from the mean to the furthest level.
_MARK_RIM = np.ones((11, 11), np.uint8)  # It takes in the blur and ringing round a mark.
_MARK_SHARE = 0.08  # Of the image's area, at most.
_REST_SPAN = 0.38  # Of the whole span, at most.
_REST_SPAN_BESIDE_WHITE = 0.65  # A mark that is nearly all pure white is surely printed.
_BLACK, _PAPER = 2.0, 250


def contrast(grey: np.ndarray) -> float:
    """From the darkest part of a uint8 image to the brightest; 255 if it is nearly flat.

    A mark does not count: a scale bar, a time stamp or a speck. It is small, it lies far outside
    the other levels, and it ends sharply, whereas a photograph's highlights fade into the rest.
    """
    smooth = without_specks(grey)
    low, high = cv2.minMaxLoc(smooth)[:2]
    mean = cv2.mean(smooth)[0]
    reach = _MARK_REACH * max(high - mean, mean - low)
    # A dark mark is printed black, on a ground that is not paper. Birds and drawings are not.
    darkest = min(mean - reach, _BLACK) if high < _PAPER else 0.0
    rest = cv2.erode(cv2.inRange(grey, np.array(darkest), np.array(mean + reach)), _MARK_RIM)
    span = float(np.ptp(cv2.minMaxLoc(smooth, rest)[:2]))
    is_small = cv2.countNonZero(rest) > (1 - _MARK_SHARE) * rest.size
    is_white = np.count_nonzero(grey >= _PAPER) > 0.9 * np.count_nonzero(grey > int(mean + reach))
    most = (_REST_SPAN_BESIDE_WHITE if is_white else _REST_SPAN) * (high - low)
    if is_small and _LEAST_CONTRAST <= span < most:
        return span
    return high - low if high - low >= _LEAST_CONTRAST else 255.0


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
