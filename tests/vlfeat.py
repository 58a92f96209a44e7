"""VLFeat through ctypes: the oracle for the tests and the peer for the benchmarks."""

import ctypes as c
import ctypes.util

import numpy as np

_NAME = ctypes.util.find_library("vl")
AVAILABLE = _NAME is not None
_HESSIAN_LAPLACE = 3
_library = c.CDLL(_NAME) if AVAILABLE else None


class _Frame(c.Structure):
    _fields_ = [(name, c.c_float) for name in ("x", "y", "a11", "a12", "a21", "a22")]


def _call(name, *arguments, returns=None):
    def convert(value):
        if isinstance(value, np.ndarray):
            return c.c_void_p(value.ctypes.data)
        return {int: c.c_int64, float: c.c_double}.get(type(value), lambda same: same)(value)

    function = getattr(_library, f"vl_{name}")
    function.restype = returns
    result = function(*map(convert, arguments))
    return c.c_void_p(result) if returns is c.c_void_p else result


def _copy(pointer, shape):
    if not pointer:  # It found nothing.
        return np.empty(shape, np.float32)
    return np.ctypeslib.as_array(c.cast(pointer, c.POINTER(c.c_float)), shape).copy()


def hessian_laplace(grey, limit=None, at=None):
    """Keypoints (x, y, σ, response), strongest first, and descriptors; or those `at` keypoints."""
    grey = np.ascontiguousarray(grey, np.float32)
    detector = _call("covdet_new", _HESSIAN_LAPLACE, returns=c.c_void_p)
    _call("covdet_set_first_octave", detector, 0)
    _call("covdet_put_image", detector, grey, grey.shape[1], grey.shape[0])
    if at is None:
        _call("covdet_detect", detector)
        n = _call("covdet_get_num_features", detector, returns=c.c_int64)
        found = _copy(_call("covdet_get_features", detector, returns=c.c_void_p), (n, 10))
        at = found[np.argsort(-found[:, 6], kind="stable")][:limit, [0, 1, 2, 6]]
    sift = _call("sift_new", 16, 16, 1, 3, 0, returns=c.c_void_p)
    patch, polar = np.empty((31, 31), np.float32), np.empty((31, 31, 2), np.float32)
    descriptors = np.empty((len(at), 128), np.float32)
    for (x, y, sigma), descriptor in zip(at[:, :3], descriptors, strict=True):
        frame = _Frame(x, y, sigma, 0, 0, sigma)
        _call("covdet_extract_patch_for_frame", detector, patch, 15, 7.5, 1.0, frame)
        _call("imgradient_polar_f", polar, polar.ravel()[1:], 2, 62, patch, 31, 31, 31)
        _call("sift_calc_raw_descriptor", sift, polar, descriptor, 31, 31, 15.0, 15.0, 2.0, 0.0)
    _call("sift_delete", sift)
    _call("covdet_delete", detector)
    return at, descriptors


def dense_sift(grey, step=8, cell=4, flat_window=False):
    """Patch centres (x, y) and descriptors, row by row."""
    grey = np.ascontiguousarray(grey, np.float32)
    dsift = _call("dsift_new_basic", grey.shape[1], grey.shape[0], step, cell, returns=c.c_void_p)
    # The accessors are inline in C, so the fields are read where dsift.h lays them out.
    fields = c.cast(dsift, c.POINTER(c.c_int))
    fields[13] = flat_window
    _call("dsift_process", dsift, grey)
    n, pointers = fields[16], c.cast(dsift, c.POINTER(c.c_void_p))
    centres = _copy(pointers[9], (n, 8)).view(np.float64)[:, :2]
    descriptors = _copy(pointers[10], (n, 128))
    _call("dsift_delete", dsift)
    return centres, descriptors
