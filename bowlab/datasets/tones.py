"""From samples of any type and range, with or without transparency, to opaque 8-bit pixels."""

import cv2
import numpy as np

from bowlab.runtime.parallel import blocks

_SAMPLE_SIDE = 640  # The range of a larger image is read from every few pixels.
_HUGE = 1e30  # Beyond this a value marks missing data, as NaN does.
_LEAST_SPAN = 63  # Stretching fewer whole numbers than this would turn rounding into contrast.
_MANY_LEVELS = 16  # More than a drawing or a mask has.
_SPECKS = 0.005  # The share of an image that very bright or dark specks may cover.
_NEARLY_OPAQUE = 250
_NEARLY_WHITE = 204
_ONE_COLOUR = 16  # Levels between the extremes.


def without_specks(values: np.ndarray) -> np.ndarray:
    """uint8 or float32 pixels, with hot pixels and other specks smoothed away."""
    return cv2.medianBlur(values, 5)


def as_bytes(values: np.ndarray) -> np.ndarray:
    """8-bit pixels. Deeper ones that use under half their type's range are stretched to fill it.

    No file says which value is white: a 16-bit one may hold 12 bits, an offset, or metres.
    """
    if values.dtype == np.uint8:
        return values
    low, high = _range_to_show(values)
    pixels = np.empty(values.shape, np.uint8)
    for rows in blocks(len(values), 64):  # A large image is never copied whole as floats.
        shares = (np.clip(values[rows].astype(float), low, high) - low) / (high - low)
        pixels[rows] = np.rint(255 * np.nan_to_num(shares))
    return pixels


def _range_to_show(values: np.ndarray) -> tuple[float, float]:
    step = max(1, min(values.shape[:2]) // _SAMPLE_SIDE)
    sample = values[::step, ::step].astype(float)
    known = np.abs(sample) < _HUGE
    if not known.any():
        return 0, 1
    middle = np.median(sample[known])
    centred = np.where(known, sample - middle, 0).astype(np.float32)
    smooth = without_specks(centred)
    levels = np.unique(smooth)
    if len(levels) > _MANY_LEVELS:  # Either end may only mark saturation, or a blank margin.
        levels = levels[1:-1]
    low, high = levels[0], levels[-1]
    bulk = np.quantile(smooth[(low <= smooth) & (smooth <= high)], [_SPECKS, 1 - _SPECKS])
    if 4 * np.ptp(bulk) < high - low and _has_detail(centred.reshape(smooth.shape), smooth):
        low, high = bulk  # The rest is specks. On an empty ground they would be the picture.
    if span := high - low:  # Detail reaches past these levels; a hot pixel or a mark far past.
        known &= (low - span <= centred) & (centred <= high + span)
    low, high = sample[known].min(), sample[known].max()

    white = {"f": 1, "b": 1, "u": 2**16 - 1}.get(values.dtype.kind, 255)
    within_type = -0.002 * white <= low and high <= 1.002 * white
    if low == high or (within_type and high - low >= white / 2):
        return 0, white
    least_span = 0 if values.dtype.kind == "f" else _LEAST_SPAN
    return low, max(high, low + least_span)


def _has_detail(values: np.ndarray, smooth: np.ndarray) -> bool:
    """Whether most of an image holds more than noise and shading. Noise alone reaches 0.18."""
    ground = smooth.clip(*np.quantile(smooth, [0.1, 0.9]))
    detail = np.abs(ground - cv2.blur(ground, (61, 61)))
    return detail.mean() > 0.3 * np.quantile(np.abs(values - smooth), 0.75)


def without_alpha(colour: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Lay (h, w, bands) pixels on white, or on black if white would hide them.

    An `alpha` that is a picture of its own, such as an infrared band, is dropped instead.
    """
    visible = colour[alpha > 0]
    if not visible.size:
        return np.full_like(colour, 255)
    is_mask = np.mean((alpha == 0) | (alpha >= _NEARLY_OPAQUE)) > 0.5
    is_stencil = all(np.ptp(band) < _ONE_COLOUR for band in visible.T) and np.ptp(alpha) >= 128
    if alpha.min() == 255 or not (is_mask or is_stencil):
        return colour
    opacity = alpha / np.float32(255)
    lightness = np.average(visible.mean(axis=1, dtype=np.float32), weights=opacity[alpha > 0])
    ground = np.full_like(colour, 0 if lightness > _NEARLY_WHITE else 255)
    return cv2.blendLinear(colour, ground, opacity, 1 - opacity).reshape(colour.shape)
