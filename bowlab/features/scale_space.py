"""A Gaussian scale space: octaves of ever more blurred copies of an image."""

import cv2
import numpy as np

BASE_SCALE = 1.6 * 2 ** (1 / 3)  # VLFeat's first level.
STEPS = 3  # Levels to an octave.
MARGIN = 2  # Extra levels below and above, for finding peaks across scale.
_LEVELS = STEPS + 2 * MARGIN
_CAMERA_BLUR = 0.5
_SMALLEST_SIDE = 16


def level_scale(level: float) -> float:
    """The blur σ of a level, in the pixels of its own octave."""
    return BASE_SCALE * 2 ** ((level - MARGIN) / STEPS)


# The blur that takes each level to the next, the first being made from the image itself.
_BLURS = np.sqrt(
    np.diff([_CAMERA_BLUR**2, *(level_scale(n) ** 2 for n in range(_LEVELS))])
).tolist()


def build_octaves(grey: np.ndarray) -> list[np.ndarray]:
    """Stacks of shape (levels, h, w). Pixel (x, y) of octave o lies at 2^o (x, y) in `grey`."""
    octaves: list[np.ndarray] = []
    base = _blur(grey, _BLURS[0])
    while min(base.shape) >= _SMALLEST_SIDE:
        stack = np.empty((_LEVELS, *base.shape), np.float32)
        stack[0] = base
        for level in range(1, _LEVELS):
            _blur(stack[level - 1], _BLURS[level], stack[level])
        octaves.append(stack)
        base = stack[STEPS, ::2, ::2]
    return octaves


def _blur(image: np.ndarray, sigma: float, out: np.ndarray | None = None) -> np.ndarray:
    # By position, since OpenCV is slow to read keywords.
    return cv2.GaussianBlur(image, (0, 0), sigma, out, sigma, cv2.BORDER_REPLICATE)
