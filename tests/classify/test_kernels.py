import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import additive_chi2_kernel

from bowlab import chi2_distances, intersection_kernel
from bowlab.classify.kernels import squared_distances

ORACLES = {
    intersection_kernel: lambda A, B: np.minimum(A[:, None], B).sum(axis=2),
    chi2_distances: lambda A, B: -additive_chi2_kernel(A, B) / 2,
    squared_distances: lambda A, B: cdist(A, B, "sqeuclidean"),
}
forms = st.sampled_from([np.asarray, sparse.csr_array, sparse.csc_matrix, sparse.coo_array])


@pytest.mark.parametrize("kernel", ORACLES)
@given(st.integers(0, 10**6), st.sampled_from([0, 0.03, 0.5, 1]), forms, forms)
def test_kernels_equal_their_definitions(kernel, seed, fill, left, right):
    rng = np.random.default_rng(seed)
    A, B = (rng.random((n, 40)) * (rng.random((n, 40)) < fill) for n in rng.integers(1, 150, 2))
    np.testing.assert_allclose(kernel(left(A), right(B)), ORACLES[kernel](A, B), atol=1e-10)
    np.testing.assert_allclose(kernel(left(A[:1]), right(B)), ORACLES[kernel](A[:1], B), atol=1e-10)
    np.testing.assert_allclose(kernel(left(A)), ORACLES[kernel](A, A), atol=1e-10)


@pytest.mark.parametrize(
    ("A", "B", "message"),
    [
        ([[1, -1]], None, "negative"),
        ([[np.nan, 1]], None, "NaN"),
        ([[1, 0]], [[1]], "same vocabulary"),
        (sparse.csr_array((30_000, 2)), None, "fewer images"),
    ],
)
def test_bad_histograms_are_refused(A, B, message):
    with pytest.raises(ValueError, match=message):
        chi2_distances(A, B)
