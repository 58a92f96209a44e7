"""OpenCV's difference-of-Gaussians detector and SIFT descriptor."""

import cv2
import numpy as np

from bowlab.features.exposure import contrast, noise
from bowlab.features.extractor import Extractor, keypoint_limit
from bowlab.features.sift import PATCH_RADIUS, normalise_sift

_CONTRAST_THRESHOLD = 0.04  # OpenCV's, for pixels between 0 and 1.
_NOISE_PEAK = 1.0  # Noise of deviation s does not reach a response of this × s / σ.


class DoGSIFT(Extractor):
    """Lowe's oriented SIFT, as OpenCV computes it, scaled to unit length.

    The threshold follows each image's contrast, and keypoints that noise could give are dropped.

    Parameters
    ----------
    max_keypoints : int or None
        How many of each image's strongest keypoints to keep.
    root : bool
        Give RootSIFT, the square root of each descriptor scaled to sum to 1.

    References
    ----------
    Lowe (2004), Distinctive image features from scale-invariant keypoints.

    Examples
    --------
    >>> import bowlab
    >>> DoGSIFT(max_keypoints=10).extract(bowlab.make_toy_objects(1))
    <Features: 80 descriptors of length 128, from 8 images>
    """

    def __init__(self, *, max_keypoints: int | None = 130, root: bool = False) -> None:
        self.max_keypoints = max_keypoints
        self.root = root

    def describe(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        limit = keypoint_limit(self.max_keypoints)
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        threshold = _CONTRAST_THRESHOLD * contrast(grey) / 255
        sift = cv2.SIFT.create(limit, contrastThreshold=threshold, enable_precise_upscale=True)
        points, descriptors = sift.detectAndCompute(grey, None)
        if not points:
            return np.empty((0, 4)), np.empty((0, 128), np.float32)
        rows = [(*point.pt, point.size / 2, point.angle, point.response) for point in points]
        x, y, sigma, degrees, response = np.transpose(rows)
        frames = np.column_stack([x, y, sigma * PATCH_RADIUS, np.radians(degrees)])
        strongest_first = np.lexsort((*frames.T, -response))
        above_noise = 255 * response > _NOISE_PEAK * noise(grey) / sigma
        # OpenCV returns more points than asked for where responses tie.
        kept = strongest_first[above_noise[strongest_first]][:limit]
        # OpenCV has capped the values already.
        return frames[kept], normalise_sift(descriptors[kept], self.root, cap=1.0)
