"""The QR decompositions of many least-squares problems at once.

Each problem is a *block* of rows. Its columns are the slopes by each parameter, and as the last
column the residuals. Its *triangle* is the R of its QR decomposition, which holds all that least
squares needs of the rows. Normal equations would lose the digits that a polynomial in years needs.

Triangles are kept as [column, block, row]. *Matrices* are the same as [block, row, column], which
is how NumPy's linear algebra takes them.
"""

import math
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.machine.jit import kernel

# A column that the earlier ones explain up to this share adds nothing to them.
_DEPENDENT = 1e-12
# A larger slope counts as 0. It comes from a point such as 0·log 0, where the true slope is 0.
_LARGEST_SLOPE = 1e150
# The index of the residuals among the columns.
RESIDUALS = -1


@kernel
def _gram_schmidt(columns: Floats, ends: Array, out: Floats) -> None:
    """Make each column of each block orthogonal to the earlier ones, and note R in `out`."""
    last = len(columns) - 1
    for block in range(len(ends)):
        rows = slice(ends[block - 1] if block else 0, ends[block])
        for j in range(last + 1):
            column = columns[j][rows]
            if j < last:
                for n in range(len(column)):
                    column[n] = column[n] if abs(column[n]) < _LARGEST_SLOPE else 0.0
            explained = 0.0
            for i in range(j):
                if out[i, block, i] > 0:
                    earlier = columns[i][rows]
                    along = 0.0
                    for n in range(len(column)):
                        along += column[n] * earlier[n]
                    for n in range(len(column)):
                        column[n] -= along * earlier[n]
                    out[j, block, i] = along
                    explained += along * along
            left = 0.0
            for n in range(len(column)):
                left += column[n] * column[n]
            if j == last or left > _DEPENDENT**2 * explained + 1e-300:
                out[j, block, j] = math.sqrt(left)
                factor = 1 / math.sqrt(left)
                for n in range(len(column)):
                    column[n] *= factor


def triangles(columns: Floats, ends: Array) -> Floats:
    """Decompose the blocks that end at these rows. This may overwrite `columns`.

    A column that depends on the earlier ones gets a row of zeros.
    """
    out = np.zeros((len(columns), len(ends), len(columns)))
    _gram_schmidt(np.ascontiguousarray(columns), ends, out)
    return out


def sums_of_squares(blocks: Floats) -> Floats:
    """Give each triangle's sum of squared residuals, or infinity if the formula had no value."""
    total = np.square(blocks[RESIDUALS]).sum(axis=1)
    return np.where(total < math.inf, total, math.inf)


def _decomposed_again(stacked: Floats) -> Floats:
    columns, blocks, rows = stacked.shape
    return triangles(stacked.reshape(columns, -1), np.arange(1, blocks + 1) * rows)


def _with_damping(blocks: Floats, damping: Floats) -> Floats:
    """Add a row for each parameter that pulls its step towards 0, as Marquardt's method does."""
    slopes = blocks[:RESIDUALS]
    pulls = np.sqrt(damping.T * np.square(slopes).sum(axis=2))
    extra_rows = np.zeros((len(blocks), len(damping), len(slopes)))
    diagonal = range(len(slopes))
    extra_rows[diagonal, :, diagonal] = pulls
    return np.concatenate([blocks, extra_rows], axis=2)


def joined(blocks: Floats, varying: Array, shared: Array, damping: Floats | None = None) -> Floats:
    """Give each block's matrix for the parameters of these indices, and for the residuals.

    The `varying` parameters come first, and are the block's own. The rows of the `shared` ones are
    pooled over all blocks, so solving each matrix alone solves the joint problem. `damping` is
    [block, parameter], in units of the parameter's column.
    """
    parameters = [*varying, *shared]
    chosen = blocks[[*parameters, RESIDUALS]]
    if damping is not None:
        chosen = _with_damping(chosen, damping[:, parameters])
    result = _decomposed_again(chosen)
    if len(shared):
        first = len(varying)
        corners = result[first:, :, first:]
        as_one_block = corners.reshape(len(corners), 1, -1).copy()
        result[first:, :, first:] = _decomposed_again(as_one_block)
    return np.asarray(result.transpose(1, 2, 0))


class Invertible(NamedTuple):
    matrices: Floats
    dependent: Array  # [block, parameter]: whether the earlier columns explain this one


def invertible(matrices: Floats) -> Invertible:
    """Drop the residuals, and put a 1 on the diagonal of each dependent column."""
    square = np.nan_to_num(matrices[:, :RESIDUALS, :RESIDUALS])
    diagonal = range(square.shape[1])
    dependent = square[:, diagonal, diagonal] == 0
    square[:, diagonal, diagonal] += dependent
    return Invertible(square, dependent)
