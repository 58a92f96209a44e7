"""The Hessian-Laplace blob detector (Mikolajczyk and Schmid), with SIFT descriptors.

At each level of the scale space, a blob is a spatial maximum of σ⁴ det(Hessian). It is kept if
the normalised Laplacian σ²∇² peaks across scale within a level of it, and that peak is its scale.
The Laplacian is read from differences of levels, since σ²∇²L = ∂L/∂(ln σ). Parabolas refine both
place and scale. The thresholds are VLFeat's, with the image's own contrast as the unit, and are
raised at each scale to what its noise could reach.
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
        The least response that counts as a blob, relative to the image's contrast. Lower it to
        find fainter ones.

    References
    ----------
    Mikolajczyk and Schmid (2004), Scale and affine invariant interest point detectors.

    Examples
    --------
    >>> import bowlab
    >>> HessianLaplace(max_keypoints=10).extract(bowlab.make_toy_objects(1))
    <Features: 80 descriptors of length 128, from 8 images>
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
        octaves = build_octaves(grey.astype(np.float32))
        threshold = check_range("peak_threshold", self.peak_threshold)
        limit = keypoint_limit(self.max_keypoints)
        keypoints = _find_blobs(octaves, threshold, contrast(grey), noise(grey), limit)
        if self.oriented:
            keypoints[:, 3] = dominant_angles(octaves, keypoints)
        descriptors = normalise_sift(sift_sums(octaves, keypoints), self.root)
        return keypoints * [1, 1, PATCH_RADIUS, 1], descriptors


def _find_blobs(
    octaves: list[np.ndarray], threshold: float, contrast: float, noise: float, limit: int
) -> np.ndarray:
    """Up to `limit` upright keypoints as rows of x, y, σ and 0, strongest first."""
    found = [np.empty((0, 4))]
    least_laplacian = _LAPLACIAN_PEAK * contrast
    for octave, stack in enumerate(octaves):
        for level in range(MARGIN, MARGIN + STEPS):
            sigma = level_scale(level)
            by_chance = (_NOISE_PEAK * noise / (sigma * 2**octave)) ** 2
            least_response = max(threshold * contrast**2, by_chance)
            blobs = _level_blobs(stack, level, sigma, 2**octave, least_response, least_laplacian)
            found.append(blobs)
    return _strongest(np.concatenate(found), limit)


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
def _level_blobs(
    stack: np.ndarray, level: int, sigma: float, zoom: int, threshold: float, least_laplacian: float
) -> np.ndarray:
    """One level's blobs as rows of x, y, σ and strength. `zoom` takes them to the image."""
    r = _hessian_response(stack[level], sigma)
    blobs = np.empty((r.size // 4, 4))
    count = 0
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
            # The response's own slope and curvature. A ridge is dropped, and a peak is located.
            gx = (r[y, x + 1] - r[y, x - 1]) / 2
            gy = (r[y + 1, x] - r[y - 1, x]) / 2
            xx = r[y, x + 1] + r[y, x - 1] - 2 * top
            yy = r[y + 1, x] + r[y - 1, x] - 2 * top
            xy = (r[y + 1, x + 1] + r[y - 1, x - 1] - r[y + 1, x - 1] - r[y - 1, x + 1]) / 4
            det = xx * yy - xy * xy
            if _EDGE_RATIO * (xx + yy) ** 2 >= (_EDGE_RATIO + 1) ** 2 * det:
                continue
            dx, dy = (xy * gy - yy * gx) / det, (xy * gx - xx * gy) / det
            strength = top + (gx * dx + gy * dy) / 2
            if strength <= threshold or max(abs(dx), abs(dy)) >= 1:
                continue
            shift, laplacian = _laplacian_peak(stack, level, x + dx, y + dy)
            if laplacian >= least_laplacian:
                scale = zoom * sigma * 2 ** (shift / STEPS)
                blobs[count, 0], blobs[count, 1] = zoom * (x + dx), zoom * (y + dy)
                blobs[count, 2], blobs[count, 3] = scale, strength
                count += 1
    return blobs[:count].copy()


@compiled
def _laplacian_peak(stack: np.ndarray, level: int, x: float, y: float) -> tuple[float, float]:
    """How many levels away the Laplacian at (x, y) peaks, and its size; 0 if no peak is near."""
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
    if best <= before or best < after:
        return 0.0, 0.0
    return i - 1.5 + 0.5 * (after - before) / (2 * best - before - after), best


@compiled
def _strongest(blobs: np.ndarray, limit: int) -> np.ndarray:
    """The strongest blobs as keypoints. Neighbouring levels find one again; it is kept once."""
    keypoints = np.zeros((min(len(blobs), limit), 4))
    count = 0
    for blob in np.argsort(-blobs[:, 3], kind="mergesort"):
        x, y, sigma, _ = blobs[blob]
        for kept in range(count):
            apart = max(abs(x - keypoints[kept, 0]), abs(y - keypoints[kept, 1]))
            ratio = max(sigma, keypoints[kept, 2]) / min(sigma, keypoints[kept, 2])
            if apart < _SAME_BLOB * keypoints[kept, 2] and ratio < 1 + _SAME_BLOB:
                break
        else:
            keypoints[count, 0], keypoints[count, 1], keypoints[count, 2] = x, y, sigma
            count += 1
        if count == limit:
            break
    return keypoints[:count]
