"""The QR decompositions of many least-squares problems at once.

Each problem is a *block* of rows. Its columns are the *slopes*, which are the derivatives by each
parameter, and as the last column the residuals. Its *triangle* is the R of its QR decomposition,
which holds all that least squares needs of the rows. Normal equations would be simpler, but lose
twice as many digits where columns are nearly parallel, as 1, x and x² are for x from 1990 to 2020.

Arrays come in three layouts:

- `columns[j, n]` is column j at row n of the table. The blocks lie one after another.
- `factors[j, block, i]` is R[i, j] of that block's triangle. So `factors[j]` is column j of every
  triangle, and a choice of columns can be decomposed again.
- `matrices[block, i, j]` is R[i, j] too, in the order that NumPy's linear algebra takes.
"""

import math
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.machine.jit import kernel

# A column is *dependent* if, once the earlier columns are projected out, less than this share of
# its length remains. The remainder is then only rounding.
_DEPENDENT = 1e-12
# A larger slope counts as 0, and so does NaN. The slope of x^b by b is x^b·log x, which at x = 0 is
# computed as NaN though it is 0. A formula without a value still shows, since its residual is NaN.
_LARGEST_SLOPE = 1e150
# The index of the residuals among the columns.
RESIDUALS = -1


@kernel
def _gram_schmidt(columns: Floats, ends: Array, out: Floats) -> None:
    """Make each block's columns orthonormal in place, and write R[i, j] to `out[j, block, i]`."""
    last = len(columns) - 1
    for block in range(len(ends)):
        rows = slice(ends[block - 1] if block else 0, ends[block])
        for j in range(last + 1):
            column = columns[j][rows]
            if j < last:
                for n in range(len(column)):
                    column[n] = column[n] if abs(column[n]) < _LARGEST_SLOPE else 0.0
            explained = 0.0  # the squared length of the column's part along the earlier ones
            for i in range(j):
                if out[i, block, i] > 0:  # a dependent column has 0 there, and is skipped
                    earlier = columns[i][rows]
                    along = 0.0
                    for n in range(len(column)):
                        along += column[n] * earlier[n]
                    for n in range(len(column)):
                        column[n] -= along * earlier[n]
                    out[j, block, i] = along
                    explained += along * along
            remaining = 0.0  # the squared length of its part at right angles to them
            for n in range(len(column)):
                remaining += column[n] * column[n]
            if j == last or remaining > _DEPENDENT**2 * explained + 1e-300:
                out[j, block, j] = math.sqrt(remaining)
                # On a perfect fit the residuals have the length 0. A kernel then divides to
                # infinity without an error, and nothing reads the last column afterwards.
                scale = 1 / math.sqrt(remaining)
                for n in range(len(column)):
                    column[n] *= scale


def triangles(columns: Floats, ends: Array) -> Floats:
    """Give the `factors` of the blocks that end before the rows `ends`. It may overwrite `columns`.

    If column i depends on the earlier ones, row i of R is all zeros.
    """
    out = np.zeros((len(columns), len(ends), len(columns)))
    _gram_schmidt(np.ascontiguousarray(columns), ends, out)
    return out


def sums_of_squares(factors: Floats) -> Floats:
    """Give each triangle's sum of squared residuals, or infinity if the formula had no value."""
    total = np.square(factors[RESIDUALS]).sum(axis=1)
    return np.where(total < math.inf, total, math.inf)


def _decomposed_again(stacked: Floats) -> Floats:
    """Restore the triangular shape of factors that have lost columns or gained rows."""
    column_count, block_count, row_count = stacked.shape
    ends = np.arange(1, block_count + 1) * row_count
    return triangles(stacked.reshape(column_count, -1), ends)


def _with_damping(factors: Floats, damping: Floats) -> Floats:
    """Add a row for each parameter that pulls its step towards 0, as Marquardt's method does."""
    slopes = factors[:RESIDUALS]
    pulls = np.sqrt(damping.T * np.square(slopes).sum(axis=2))
    extra_rows = np.zeros((len(factors), len(damping), len(slopes)))
    diagonal = range(len(slopes))
    extra_rows[diagonal, :, diagonal] = pulls
    return np.concatenate([factors, extra_rows], axis=2)


def joined(factors: Floats, varying: Array, shared: Array, damping: Floats | None = None) -> Floats:
    """Give each block's matrix for the parameters of these indices, and for the residuals.

    The `varying` parameters, of which each block has its own value, come first. The rows of the
    `shared` parameters are pooled over all blocks, so solving each matrix alone solves the joint
    problem. `damping` is [block, parameter], as a share of the squared length of that column.
    """
    parameters = [*varying, *shared]
    chosen = factors[[*parameters, RESIDUALS]]
    if damping is not None:
        chosen = _with_damping(chosen, damping[:, parameters])
    result = _decomposed_again(chosen)
    if len(shared):
        # The lower right corner of each triangle has only shared parameters and residuals. All
        # corners are stacked and decomposed as one, and every block gets that one corner.
        first = len(varying)
        corners = result[first:, :, first:]
        as_one_block = corners.reshape(len(corners), 1, -1).copy()
        result[first:, :, first:] = _decomposed_again(as_one_block)
    return np.asarray(result.transpose(1, 2, 0))


class Invertible(NamedTuple):
    matrices: Floats
    dependent: Array  # [block, parameter]: whether that parameter's column is dependent


def invertible(matrices: Floats) -> Invertible:
    """Drop the residuals, and put a 1 on the diagonal of each dependent column."""
    square = np.nan_to_num(matrices[:, :RESIDUALS, :RESIDUALS])
    diagonal = range(square.shape[1])
    dependent = square[:, diagonal, diagonal] == 0
    square[:, diagonal, diagonal] += dependent
    return Invertible(square, dependent)
