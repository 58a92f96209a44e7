"""SIFT's inner loops: gradients vote for eight directions, and the votes are summed in cells.

The cells' windows are separable, so votes are summed down and then across, a whole line at a time.
The loops share a file because Numba does not notice a change to a loop in another.
"""

import numpy as np

from bowlab.runtime.parallel import compiled

SAMPLES = 30  # Across a keypoint's patch and the half cell around it that also votes.
_FLAT = np.float32(1e-3)  # A gradient below this many grey levels is the rounding of a blur.
# Least squares on t, t³, t⁵ and t⁷: atan(t) in eighths of a turn, to 0.01° for t from 0 to 1.
_ATAN = tuple(np.array([1.272135, -0.408107, 0.184576, -0.048693], np.float32))


@compiled
def patch_sums(patches: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Sum each patch's votes down its rows of samples, and then along them."""
    sums = np.zeros((len(patches), 4, 4, 8), np.float32)
    dx, dy = np.empty(SAMPLES**2, np.float32), np.empty(SAMPLES**2, np.float32)
    votes = np.empty((SAMPLES, 8 * SAMPLES), np.float32)
    down = np.empty(8 * SAMPLES, np.float32)
    for k, patch in enumerate(patches):
        for i in range(SAMPLES):
            for j in range(SAMPLES):
                dx[i * SAMPLES + j] = patch[i + 1, j + 2] - patch[i + 1, j]
                dy[i * SAMPLES + j] = patch[i + 2, j + 1] - patch[i, j + 1]
        _cast_votes(dx, dy, votes.ravel())
        for row in range(4):
            down[:] = 0
            for i in range(SAMPLES):
                for entry in range(len(down)):
                    down[entry] += weights[row, i] * votes[i, entry]
            for column in range(4):
                for direction in range(8):
                    total = np.float32(0)
                    for j in range(SAMPLES):
                        total += weights[column, j] * down[8 * j + direction]
                    sums[k, row, column, direction] = total
    return sums.reshape(len(patches), 128)


@compiled
def direction_votes(patches: np.ndarray, window: np.ndarray, n_bins: int) -> np.ndarray:
    """Each patch's histogram of gradient directions, under a separable window."""
    votes = np.zeros((len(patches), n_bins))
    for k, patch in enumerate(patches):
        for i in range(SAMPLES):
            for j in range(SAMPLES):
                dx = patch[i + 1, j + 2] - patch[i + 1, j]
                dy = patch[i + 2, j + 1] - patch[i, j + 1]
                strength = window[i] * window[j] * np.sqrt(dx * dx + dy * dy)
                turn = _eighths(dx, dy) * n_bins / 8
                below = int(turn)
                votes[k, below % n_bins] += strength * (1 - (turn - below))
                votes[k, (below + 1) % n_bins] += strength * (turn - below)
    return votes


@compiled
def grid_sums(grey: np.ndarray, cell: int, spacing: int) -> np.ndarray:
    """(columns, rows × 8) sums of votes under a triangular window, at every `spacing`-th pixel."""
    height, width = grey.shape
    n_rows, n_columns = (height - 1) // spacing + 1, (width - 1) // spacing + 1
    votes = np.empty((2 * cell, 8 * width), np.float32)  # The latest rows of pixels, as a ring.
    down = np.empty(8 * width, np.float32)
    by_column = np.empty((width, 8 * n_rows), np.float32)
    n_voted = 0
    for row in range(n_rows):
        while n_voted < min(row * spacing + cell, height):
            _vote_row(grey, n_voted, votes[n_voted % len(votes)])
            n_voted += 1
        _triangle_sum(votes, height, row * spacing, cell, down)
        for x in range(width):
            for direction in range(8):
                by_column[x, np.uint32(8 * row + direction)] = down[np.uint32(8 * x + direction)]
    cells = np.empty((n_columns, 8 * n_rows), np.float32)
    for column in range(n_columns):
        _triangle_sum(by_column, width, column * spacing, cell, cells[column])
    return cells


@compiled
def _triangle_sum(ring: np.ndarray, n_lines: int, centre: int, cell: int, out: np.ndarray) -> None:
    """Sum the lines around `centre`, with falling weights. The first and last lines repeat."""
    out[:] = 0
    for offset in range(1 - cell, cell):
        line = ring[min(max(centre + offset, 0), n_lines - 1) % len(ring)]
        weight = np.float32(cell - abs(offset))
        for entry in range(len(out)):
            out[entry] += weight * line[entry]


@compiled
def _vote_row(grey: np.ndarray, y: int, votes: np.ndarray) -> None:
    """Share each gradient of row `y` between the nearest two of eight directions."""
    height, width = grey.shape
    above, row, below = grey[max(y - 1, 0)], grey[y], grey[min(y + 1, height - 1)]
    dx, dy = np.empty(width, np.float32), np.empty(width, np.float32)
    # One-sided differences, at the borders, span half the distance.
    gain = np.float32(1 if 0 < y < height - 1 else 2)
    dx[0], dx[-1] = 2 * (row[1] - row[0]), 2 * (row[-1] - row[-2])
    for x in range(width - 2):
        dx[x + 1] = row[x + 2] - row[x]
    for x in range(width):
        dy[x] = gain * (below[x] - above[x])
    _cast_votes(dx, dy, votes)


@compiled
def _cast_votes(dx: np.ndarray, dy: np.ndarray, votes: np.ndarray) -> None:
    """Fill eight `votes` for each gradient: its strength, shared by the nearest two directions.

    `dx` and `dy` are used up.
    """
    strengths, eighths = dx, dy
    for i in range(len(dx)):
        strength = np.sqrt(dx[i] * dx[i] + dy[i] * dy[i])
        eighths[i] = _eighths(dx[i], dy[i])
        strengths[i] = strength if strength > _FLAT else np.float32(0)
    votes[:] = 0
    for i in range(len(dx)):
        below = np.int32(eighths[i])
        upper = strengths[i] * (eighths[i] - np.float32(below))
        votes[np.uint32(8 * i + (below & 7))] = strengths[i] - upper
        votes[np.uint32(8 * i + ((below + 1) & 7))] = upper


@compiled
def _eighths(dx: np.float32, dy: np.float32) -> np.float32:
    """atan2(dy, dx), from 0 to 8 eighths of a turn. Unlike the library's, this one vectorises."""
    across, down = abs(dx), abs(dy)
    steep = down > across
    shorter, longer = (across, down) if steep else (down, across)
    tangent = shorter / (longer + np.float32(1e-30))
    square = tangent * tangent
    turn = tangent * (((_ATAN[3] * square + _ATAN[2]) * square + _ATAN[1]) * square + _ATAN[0])
    turn = np.float32(2) - turn if steep else turn
    turn = np.float32(4) - turn if dx < 0 else turn
    return np.float32(8) - turn if dy < 0 else turn
