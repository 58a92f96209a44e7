"""The Hessian-Laplace blob detector (Mikolajczyk and Schmid), with SIFT descriptors.

At each level of the scale space, a blob is a spatial maximum of σ⁴ det(Hessian). It is kept if
the normalised Laplacian σ²∇² peaks across scale within a level of it, and that peak is its scale.
The Laplacian is read from differences of levels, since σ²∇²L = ∂L/∂(ln σ). Parabolas refine both
place and scale. The thresholds are VLFeat's, for pixels between 0 and 1.
"""

import cv2
import numpy as np

from bowlab.features.exposure import contrast, noise
from bowlab.features.extractor import Extractor, keypoint_limit
from bowlab.features.scale_space import MARGIN, STEPS, build_octaves, level_scale
from bowlab.features.sift import PATCH_RADIUS, dominant_angles, normalise_sift, sift_sums
from bowlab.runtime.checks import check_range
from bowlab.runtime.parallel import compiled

_EDGE_RATIO = 10.0
_LAPLACIAN_PEAK = 0.01
_NOISE_PEAK = 2.2  # Noise of deviation s does not reach a response of (this × s / σ)².
_SAME_BLOB = 0.5  # Blobs this close, in place and in scale and relative to σ, count as one.


class HessianLaplace(Extractor):
    """Hessian-Laplace keypoints with SIFT descriptors, as in the CPM paper.

    Parameters
    ----------
    max_keypoints : int or None
        How many of each image's strongest keypoints to keep.
    oriented : bool
        Turn each patch to its dominant gradient. Upright patches classify better unless the
        objects themselves turn.
    root : bool
        Give RootSIFT, the square root of each descriptor scaled to sum to 1.
    peak_threshold : float
        The least response that counts as a blob. Lower it for images of weak contrast.
    """

    def __init__(
        self,
        *,
        max_keypoints: int | None = 130,
        oriented: bool = False,
        root: bool = False,
        peak_threshold: float = 0.003,
    ) -> None:
        self.max_keypoints = max_keypoints
        self.oriented = oriented
        self.root = root
        self.peak_threshold = peak_threshold

    def describe(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        unit = contrast(grey)
        octaves = build_octaves(grey / np.float32(unit))
        threshold = check_range("peak_threshold", self.peak_threshold)
        limit = keypoint_limit(self.max_keypoints)
        keypoints = find_blobs(octaves, threshold, noise(grey) / unit, limit)
        if self.oriented:
            keypoints[:, 3] = dominant_angles(octaves, keypoints)
        descriptors = normalise_sift(sift_sums(octaves, keypoints), self.root)
        return keypoints * [1, 1, PATCH_RADIUS, 1], descriptors


def find_blobs(
    octaves: list[np.ndarray], peak_threshold: float, noise: float, limit: int
) -> np.ndarray:
    """Up to `limit` upright keypoints as rows of x, y, σ and 0, strongest first."""
    found = [np.empty((0, 4))]
    for octave, stack in enumerate(octaves):
        for level in range(MARGIN, MARGIN + STEPS):
            response = _hessian_response(stack[level], level_scale(level))
            by_chance = (_NOISE_PEAK * noise / (level_scale(level) * 2**octave)) ** 2
            blobs = _level_blobs(stack, level, response, max(peak_threshold, by_chance))
            blobs[:, 2] = level_scale(blobs[:, 2])
            blobs[:, :3] *= 2**octave
            found.append(blobs)
    blobs = np.concatenate(found)
    blobs = blobs[np.argsort(-blobs[:, 3], kind="stable")]
    keypoints = blobs[_first_of_each_blob(blobs, limit)]
    keypoints[:, 3] = 0
    return keypoints


@compiled
def _hessian_response(image: np.ndarray, sigma: float) -> np.ndarray:
    response = np.zeros(image.shape, np.float32)
    gain, two, quarter = np.float32(sigma**4), np.float32(2), np.float32(0.25)
    for y in range(1, image.shape[0] - 1):
        above, row, below, out = image[y - 1], image[y], image[y + 1], response[y]
        for x in range(image.shape[1] - 2):
            xx = row[x] + row[x + 2] - two * row[x + 1]
            yy = above[x + 1] + below[x + 1] - two * row[x + 1]
            xy = quarter * (below[x + 2] - below[x] - above[x + 2] + above[x])
            out[x + 1] = gain * (xx * yy - xy * xy)
    return response


@compiled
def _level_blobs(stack: np.ndarray, level: int, r: np.ndarray, threshold: float) -> np.ndarray:
    """Rows of x, y, fractional level and strength, from one level's response `r`."""
    blobs, count = np.empty((r.size // 4, 4)), 0
    for y in range(2, r.shape[0] - 2):
        for x in range(2, r.shape[1] - 2):
            top = r[y, x]
            # Refinement can lift a peak a little. Of two equal pixels, the later one wins.
            if (
                top <= 0.8 * threshold
                or top < max(r[y, x - 1], r[y - 1, x - 1], r[y - 1, x], r[y - 1, x + 1])
                or top <= max(r[y, x + 1], r[y + 1, x - 1], r[y + 1, x], r[y + 1, x + 1])
            ):
                continue
            gx, gy = (r[y, x + 1] - r[y, x - 1]) / 2, (r[y + 1, x] - r[y - 1, x]) / 2
            xx, yy = r[y, x + 1] + r[y, x - 1] - 2 * top, r[y + 1, x] + r[y - 1, x] - 2 * top
            xy = (r[y + 1, x + 1] + r[y - 1, x - 1] - r[y + 1, x - 1] - r[y - 1, x + 1]) / 4
            det = xx * yy - xy * xy
            if _EDGE_RATIO * (xx + yy) ** 2 >= (_EDGE_RATIO + 1) ** 2 * det:
                continue
            dx, dy = (xy * gy - yy * gx) / det, (xy * gx - xx * gy) / det
            strength = top + (gx * dx + gy * dy) / 2
            if strength <= threshold or max(abs(dx), abs(dy)) >= 1:
                continue
            peak = _laplacian_peak(stack, level, x + dx, y + dy)
            if peak >= 0:
                blobs[count, 0], blobs[count, 1] = x + dx, y + dy
                blobs[count, 2], blobs[count, 3] = peak, strength
                count += 1
    return blobs[:count]


@compiled
def _laplacian_peak(stack: np.ndarray, level: int, x: float, y: float) -> float:
    """The fractional level, near `level`, at which the Laplacian at (x, y) peaks; or -1."""
    left, top = int(x), int(y)
    values = np.zeros(5)
    for i in range(5):
        for row in (top, top + 1):
            for column in (left, left + 1):
                weight = (1 - abs(x - column)) * (1 - abs(y - row))
                values[i] += weight * stack[level - 2 + i, row, column]
    for i in range(4):  # Now the Laplacian at level - 1.5 + i.
        values[i] = abs(values[i + 1] - values[i]) * STEPS / np.log(2)
    i = 1 if values[1] >= values[2] else 2
    before, best, after = values[i - 1], values[i], values[i + 1]
    if best < _LAPLACIAN_PEAK or best <= before or best < after:
        return -1.0
    return level - 1.5 + i + 0.5 * (after - before) / (2 * best - before - after)


@compiled
def _first_of_each_blob(blobs: np.ndarray, limit: int) -> np.ndarray:
    """Neighbouring levels find the same blob again; keep its first row only."""
    kept, count = np.empty(len(blobs), np.int64), 0
    for i in range(len(blobs)):
        if count == limit:
            break
        for j in kept[:count]:
            apart = max(abs(blobs[i, 0] - blobs[j, 0]), abs(blobs[i, 1] - blobs[j, 1]))
            ratio = max(blobs[i, 2], blobs[j, 2]) / min(blobs[i, 2], blobs[j, 2])
            if apart < _SAME_BLOB * blobs[j, 2] and ratio < 1 + _SAME_BLOB:
                break
        else:
            kept[count] = i
            count += 1
    return kept[:count]
