"""The SIFT descriptor (Lowe, 2004) of given keypoints.

A patch 12σ wide is cut from the level of the scale space nearest to the keypoint's σ. Its
gradients vote, by their strength and under a Gaussian window, into 4 × 4 cells of 8 directions,
each vote shared linearly between neighbouring bins. The 128 sums are ordered by row, column and
direction, as in VLFeat.
"""

import numpy as np
from scipy.ndimage import convolve1d

from bowlab.features.scale_space import BASE_SCALE, MARGIN, STEPS
from bowlab.features.votes import SAMPLES, direction_votes, patch_sums
from bowlab.runtime.parallel import compiled

PATCH_RADIUS = 6.0  # In units of σ: two cells of 3σ.
_SPACING = 0.5  # Between samples, in units of σ.
_OFFSETS = (np.arange(SAMPLES) - (SAMPLES - 1) / 2) * _SPACING
_CELL_WEIGHTS = (
    np.maximum(1 - np.abs(_OFFSETS / 3 - np.array([[-1.5], [-0.5], [0.5], [1.5]])), 0)
    * np.exp(-0.5 * (_OFFSETS / PATCH_RADIUS) ** 2)
).astype(np.float32)
_ANGLE_BINS = 36
_ANGLE_WINDOW = np.exp(-0.5 * (_OFFSETS / 1.5) ** 2)
_ANGLE_SMOOTHING = np.polynomial.polynomial.polypow([1 / 3] * 3, 6)  # Six means of three bins.


def sift_sums(octaves: list[np.ndarray], keypoints: np.ndarray) -> np.ndarray:
    """The (n, 128) sums of votes for (n, 4) keypoints of x, y, σ and angle."""
    return patch_sums(_patches(octaves, keypoints), _CELL_WEIGHTS)


@compiled
def normalise_sift(sums: np.ndarray, root: bool, cap: float = 0.2) -> np.ndarray:
    """Scale rows to unit length in place, with Lowe's `cap` against strong edges.

    RootSIFT (Arandjelović and Zisserman) then takes square roots. Zero rows stay zero.
    """
    for i in range(len(sums)):
        squares = np.float32(0)
        for j in range(sums.shape[1]):
            squares += sums[i, j] ** 2
        limit = np.float32(cap) * np.sqrt(squares)
        squares = np.float32(0)
        for j in range(sums.shape[1]):
            capped = sums[i, j] if sums[i, j] < limit else limit
            sums[i, j] = np.sqrt(capped) if root else capped
            squares += sums[i, j] ** 2
        gain = np.float32(1) / np.sqrt(max(squares, np.float32(1e-24)))
        for j in range(sums.shape[1]):
            sums[i, j] *= gain
    return sums


def dominant_angles(octaves: list[np.ndarray], keypoints: np.ndarray) -> np.ndarray:
    """The strongest gradient direction around each upright keypoint."""
    votes = direction_votes(_patches(octaves, keypoints), _ANGLE_WINDOW, _ANGLE_BINS)
    votes = convolve1d(votes, _ANGLE_SMOOTHING, axis=1, mode="wrap")
    rows, best = np.arange(len(votes)), votes.argmax(axis=1)
    left, top, right = (votes[rows, (best + side) % _ANGLE_BINS] for side in (-1, 0, 1))
    shift = 0.5 * (right - left) / np.maximum(2 * top - left - right, 1e-12)
    return (best + shift) * (2 * np.pi / _ANGLE_BINS)


def _patches(octaves: list[np.ndarray], keypoints: np.ndarray) -> np.ndarray:
    """Each keypoint's samples, with a rim of one more for taking differences."""
    patches = np.empty((len(keypoints), SAMPLES + 2, SAMPLES + 2), np.float32)
    for octave, stack in enumerate(octaves):
        _cut(stack, octave, len(octaves) - 1, keypoints, patches)
    return patches


@compiled
def _cut(
    stack: np.ndarray, octave: int, last_octave: int, keypoints: np.ndarray, patches: np.ndarray
) -> None:
    """Sample one octave's patches bilinearly. Beyond the border, the border's pixels repeat."""
    shrink = 0.5**octave
    height, width = stack.shape[1:]
    middle = (patches.shape[1] - 1) / 2
    for k in range(len(keypoints)):
        steps = round(STEPS * np.log2(keypoints[k, 2] / BASE_SCALE))
        if min(max(steps // STEPS, 0), last_octave) != octave:
            continue
        image = stack[min(max(steps - STEPS * octave + MARGIN, 0), len(stack) - 1)]
        step = keypoints[k, 2] * shrink * _SPACING
        cos, sin = step * np.cos(keypoints[k, 3]), step * np.sin(keypoints[k, 3])
        for i in range(patches.shape[1]):
            row_x = keypoints[k, 0] * shrink - sin * (i - middle) - cos * middle
            row_y = keypoints[k, 1] * shrink + cos * (i - middle) - sin * middle
            for j in range(patches.shape[2]):
                x = min(max(row_x + cos * j, 0.0), width - 1.000001)
                y = min(max(row_y + sin * j, 0.0), height - 1.000001)
                left, top = np.uint32(x), np.uint32(y)
                right, bottom = np.uint32(left + 1), np.uint32(top + 1)
                upper = image[top, left] + (x - left) * (image[top, right] - image[top, left])
                slope = image[bottom, right] - image[bottom, left]
                lower = image[bottom, left] + (x - left) * slope
                patches[k, i, j] = upper + (y - top) * (lower - upper)
