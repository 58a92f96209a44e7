"""Histogram kernels (Eqs. 8–10 of the CPM paper).

Both need only the bins that two histograms share, since

    ½ Σ (a − b)² / (a + b) = ½ Σ a + ½ Σ b − 2 Σ ab / (a + b).

So each non-zero bin of a row of A meets one column of B: a short list if B is sparse, and a
vectorised run if it is dense.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances, linear_kernel

from bowlab.runtime.parallel import compiled, map_blocks

Histograms = Any  # An (n, bins) array or SciPy sparse matrix.

MAX_ENTRIES = 20_000**2  # 3.2 GB.
_DENSE_FROM = 0.07  # The share of non-zero bins above which runs beat lists.
_FEW_ROWS = 8
_PANEL = 32  # Rows of B to a run: their columns stay in the processor's cache.


def intersection_kernel(A: Histograms, B: Histograms | None = None) -> np.ndarray:
    """The histogram intersection Σ min(a, b), of §5.1 of the CPM paper.

    Parameters
    ----------
    A, B : (n, bins) and (m, bins) arrays or sparse matrices
        Non-negative rows. By default B is A.

    Returns
    -------
    (n, m) array

    Examples
    --------
    >>> intersection_kernel([[0.5, 0.5, 0.0]], [[0.25, 0.25, 0.5]]).tolist()
    [[0.5]]
    """
    return _sum_shared_bins(*_checked(A, B), harmonic=False)


def chi2_distances(A: Histograms, B: Histograms | None = None) -> np.ndarray:
    """The χ² distance ½ Σ (a − b)² / (a + b), of §5.1 of the CPM paper.

    Parameters
    ----------
    A, B : (n, bins) and (m, bins) arrays or sparse matrices
        Non-negative rows. By default B is A.

    Returns
    -------
    (n, m) array

    Examples
    --------
    >>> chi2_distances([[1.0, 0.0]], [[0.0, 1.0], [1.0, 0.0]]).tolist()
    [[1.0, 0.0]]
    """
    A, B = _checked(A, B)
    distances = _sum_shared_bins(A, B, harmonic=True)
    distances *= -2
    distances += A.sum(axis=1)[:, None] / 2
    distances += B.sum(axis=1) / 2
    if A is B:
        np.fill_diagonal(distances, 0)
    return np.maximum(distances, 0, out=distances)


def squared_distances(A: Histograms, B: Histograms | None = None) -> np.ndarray:
    """‖a − b‖² for each row a of `A` and b of `B` (by default `A`), of any sign."""
    return euclidean_distances(*_for_products(A, B), squared=True)


def dot_products(A: Histograms, B: Histograms | None = None) -> np.ndarray:
    """a·b for each row a of `A` and b of `B` (by default `A`), of any sign."""
    return linear_kernel(*_for_products(A, B))


KERNELS = {
    "intersection": intersection_kernel,
    "chi2": chi2_distances,
    "rbf": squared_distances,
    "linear": dot_products,
}
SUMS_OVER_BINS = ("intersection", "linear")


def gram(kernel: str, pairwise: np.ndarray, sigma: float) -> np.ndarray:
    """A kernel's values, from what its function in `KERNELS` gave."""
    return pairwise if kernel in SUMS_OVER_BINS else np.exp(pairwise / -sigma)


def check_kernel_size(n_rows: int, n_columns: int) -> None:
    """Refuse a kernel matrix that would not fit in memory."""
    if n_rows * n_columns > MAX_ENTRIES:
        raise ValueError(
            f"A kernel of {n_rows:,} × {n_columns:,} images is past the limit of "
            f"{MAX_ENTRIES:,} entries. Use fewer images, or BagOfWordsTransformer with a linear "
            "classifier."
        )


def _for_products(A: Histograms, B: Histograms | None) -> list[Histograms]:
    check_kernel_size(np.shape(A)[0], np.shape(A if B is None else B)[0])
    both: list[Histograms] = [A, B]
    return [X.toarray() if sparse.issparse(X) and _is_dense(X) else X for X in both]


def _checked(A: Histograms, B: Histograms | None) -> tuple[sparse.csr_array, sparse.csr_array]:
    left = _as_rows(A)
    right = left if B is None or B is A else _as_rows(B)
    if left.shape[1] != right.shape[1]:
        raise ValueError(
            f"The histograms have {left.shape[1]} and {right.shape[1]} bins. "
            "Make both with the same vocabulary."
        )
    check_kernel_size(left.shape[0], right.shape[0])
    return left, right


def _as_rows(histograms: Histograms) -> sparse.csr_array:
    source = histograms if sparse.issparse(histograms) else np.asarray(histograms, float)
    if source.ndim != 2:
        raise ValueError(f"Histograms must be an (n, bins) array, not shape {source.shape}.")
    rows = sparse.csr_array(source, dtype=float)
    if not (rows.has_canonical_format and rows.data.all()):
        rows = rows.copy()
        rows.sum_duplicates()
        rows.eliminate_zeros()
    if not 0 < rows.data.min(initial=1) <= rows.data.max(initial=1) < np.inf:
        raise ValueError(
            "Histograms cannot hold negative, NaN or infinite values. "
            'The "linear" and "rbf" kernels take negative ones.'
        )
    return rows


def _is_dense(rows: sparse.csr_array) -> bool:
    return rows.nnz > _DENSE_FROM * rows.shape[0] * rows.shape[1]


def _sum_shared_bins(A: sparse.csr_array, B: sparse.csr_array, harmonic: bool) -> np.ndarray:
    """Σ min(a, b), or if `harmonic` Σ ab / (a + b), for each row a of `A` and b of `B`."""
    if A.shape[0] < _FEW_ROWS <= B.shape[0]:  # Rearranging B would cost more than the sums.
        return _sum_by_lists(B, A, harmonic).T
    return (_sum_by_runs if _overlap(B) > _DENSE_FROM else _sum_by_lists)(A, B, harmonic)


def _overlap(rows: sparse.csr_array) -> float:
    """The share of a row's non-zero bins that another row has too, judged from some rows.

    A pyramid is mostly empty, yet nearly every row has the bins of its first level.
    """
    some = rows[:: 1 + rows.shape[0] // 200]
    users = np.bincount(some.indices)
    return int(users @ (users - 1)) / max(some.nnz * (some.shape[0] - 1), 1)


def _sum_by_lists(A: sparse.csr_array, B: sparse.csr_array, harmonic: bool) -> np.ndarray:
    sums = np.zeros((A.shape[0], B.shape[0]))
    rows, columns = _lines(A), _lines(B.tocsc())

    def fill(block: slice) -> None:
        _by_lists(rows, columns, harmonic, block.start, sums[block])

    map_blocks(fill, A.shape[0], 32)
    return sums


def _sum_by_runs(A: sparse.csr_array, B: sparse.csr_array, harmonic: bool) -> np.ndarray:
    sums = np.zeros((A.shape[0], B.shape[0]))
    left, right = _lines(A), _lines(B)

    def fill(block: slice) -> None:
        first = block.start if A is B else 0
        panel = _panel(right, block.start, block.stop, B.shape[1])
        _by_runs(left, panel, harmonic, first, sums[first:, block])
        if A is B:
            sums[block, block.stop :] = sums[block.stop :, block].T

    map_blocks(fill, B.shape[0], _PANEL)
    return sums


class _Lines(NamedTuple):
    """The rows of a CSR matrix, or the columns of a CSC one."""

    starts: np.ndarray
    places: np.ndarray
    values: np.ndarray


def _lines(matrix: Histograms) -> _Lines:
    # Unsigned indices spare Numba its test for negative ones.
    places = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
    return _Lines(matrix.indptr.astype(np.int64), places, matrix.data)


@compiled
def _term(a: float, b: float, harmonic: bool) -> float:
    if harmonic:
        return a * b / (a + b)
    return a if a < b else b


@compiled
def _by_lists(rows: _Lines, columns: _Lines, harmonic: bool, first: int, sums: np.ndarray) -> None:
    for i in range(len(sums)):
        for entry in range(rows.starts[first + i], rows.starts[first + i + 1]):
            column, a = rows.places[entry], rows.values[entry]
            for other in range(columns.starts[column], columns.starts[column + 1]):
                sums[i, columns.places[other]] += _term(a, columns.values[other], harmonic)


@compiled
def _panel(rows: _Lines, first: int, stop: int, n_bins: int) -> np.ndarray:
    """Some sparse rows, as the columns of a dense array."""
    panel = np.zeros((n_bins, _PANEL))
    for row in range(first, stop):
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            panel[rows.places[entry], row - first] = rows.values[entry]
    return panel


@compiled
def _by_runs(rows: _Lines, panel: np.ndarray, harmonic: bool, first: int, sums: np.ndarray) -> None:
    starts, bins, values = rows
    run = np.empty(_PANEL)
    for i in range(len(sums)):
        run[:] = 0
        start, stop = starts[first + i], starts[first + i + 1]
        rest = stop - (stop - start) % 4
        for e in range(start, rest, 4):  # Four bins at a time need a quarter of the stores.
            a, b, c, d = values[e], values[e + 1], values[e + 2], values[e + 3]
            p, q, r, s = bins[e], bins[e + 1], bins[e + 2], bins[e + 3]
            for j in range(_PANEL):
                pair = _term(a, panel[p, j], harmonic) + _term(b, panel[q, j], harmonic)
                other = _term(c, panel[r, j], harmonic) + _term(d, panel[s, j], harmonic)
                run[j] += pair + other
        for e in range(rest, stop):
            for j in range(_PANEL):
                run[j] += _term(values[e], panel[bins[e], j], harmonic)
        for j in range(sums.shape[1]):
            sums[i, j] = run[j]
