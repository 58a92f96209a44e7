"""OpenCV's difference-of-Gaussians detector and SIFT descriptor."""

import cv2
import numpy as np

from bowlab.features.extractor import Extractor, keypoint_limit
from bowlab.features.sift import PATCH_RADIUS, normalise_sift


class DoGSIFT(Extractor):
    """Lowe's oriented SIFT, as OpenCV computes it, scaled to unit length.

    Parameters
    ----------
    max_keypoints : int or None
        How many of each image's strongest keypoints to keep.
    root : bool
        Give RootSIFT.
    """

    def __init__(self, *, max_keypoints: int | None = 130, root: bool = False) -> None:
        self.max_keypoints = max_keypoints
        self.root = root

    def describe(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        limit = keypoint_limit(self.max_keypoints)
        sift = cv2.SIFT.create(nfeatures=limit, enable_precise_upscale=True)
        points, descriptors = sift.detectAndCompute(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), None)
        if not points:
            return np.empty((0, 4)), np.empty((0, 128), np.float32)
        # OpenCV's size is 2σ. It returns more points than asked for where responses tie.
        frames = np.array([(*p.pt, p.size / 2 * PATCH_RADIUS, np.radians(p.angle)) for p in points])
        order = np.lexsort((*frames.T, [-p.response for p in points]))[:limit]
        return frames[order], normalise_sift(descriptors[order], self.root, 1.0)  # Already capped.
