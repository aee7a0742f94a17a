"""The rows of H^(LLR) in §3.2, applied without writing the matrix out."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from dmrr_lib.kernel import kernel_between
from dmrr_lib.model import Array


class LocalLinear:
    """Local linear regression on `points` (n, d), evaluated at `targets` (m, d), for B bandwidths.

    The weighted least-squares line at t gives yⱼ the weight Kⱼ (c₀ + c₁xⱼ). The c's depend on
    the design alone, so they are found once and a fit is then two kernel sums.
    """

    def __init__(self, points: Array, counts: Array, targets: Array, bandwidths: Array) -> None:
        self._layout = points, targets, bandwidths
        self._kernel = kernel_between(points, targets, bandwidths)
        self._counts = counts
        origin = np.median(points, axis=0)  # small numbers in the bulk keep the sums accurate
        self._basis = np.vstack([np.ones(len(points)), (points - origin).T])  # rows 1, x

        self._products = self._basis[:, None] * self._basis
        moments = _sums(self._kernel.sums, self._products * counts)
        self.mass = moments[0, 0]
        centre = moments[0, 1:] / self.mass
        second = moments[1:, 1:] / self.mass
        offset = (targets - origin).T[:, None] - centre

        # The inflated diagonal only matters when all the weight sits on one x.
        inflated = second + np.eye(len(centre))[..., None, None] * (1e-13 * second + 1e-30)
        tilt = _solve(inflated - centre[:, None] * centre, offset)
        # Far from the data, follow the local line only while its leverage stays below 4.
        leverage = np.sum(tilt * offset, axis=0) / np.maximum(self.mass, 1)
        tilt /= np.sqrt(np.maximum(leverage / 4, 1))
        self._c = np.concatenate([[1 - np.sum(tilt * centre, axis=0)], tilt]) / self.mass

    def __call__(self, y: Array, floor: float | None = None) -> Array:
        """(r, n) responses → (r, B, m) fits, at least `floor` times the local average if given."""
        sums = _sums(self._kernel.sums, (self._basis * self._counts)[:, None] * y)
        fits: Array = np.einsum("arbm,abm->rbm", sums, self._c)
        return fits if floor is None else np.maximum(fits, sums[0] * (floor / self.mass))

    def variance(self, variances: Array) -> Array:
        """Σⱼ hᵢⱼ² σⱼ², the variance of each fit: (r, n) → (r, B, m)."""
        points, targets, bandwidths = self._layout
        squared_kernel = kernel_between(points, targets, bandwidths / np.sqrt(2))
        sums = _sums(squared_kernel.sums, (self._products * self._counts)[:, :, None] * variances)
        total: Array = np.einsum("acrbm,acbm->rbm", sums, self._c[:, None] * self._c)
        return np.maximum(total, 0)

    @cached_property
    def leverage(self) -> Array:
        """(B, n): the diagonal hᵢᵢ, when the targets are the points themselves."""
        diagonal: Array = np.einsum("abn,an->bn", self._c, self._basis)
        return np.clip(diagonal * self._kernel.own_weight, 0, 1)


def _sums(kernel_sums: Callable[[Array], Array], values: Array) -> Array:
    """(..., n) → (..., B, m)."""
    sums = kernel_sums(values.reshape(-1, values.shape[-1]))
    return sums.reshape(values.shape[:-1] + sums.shape[1:])


def _solve(matrices: Array, vectors: Array) -> Array:
    """Solve (d, d, ...) systems for (d, ...) right-hand sides."""
    if len(vectors) == 1:
        return vectors / matrices[:, 0]
    return np.asarray(np.linalg.solve(matrices.T, vectors.T[..., None])[..., 0].T, dtype=float)
