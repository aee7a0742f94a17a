"""Smooth lack of fit: Chebyshev terms, and Gaussian-process priors on their coefficients."""

from dataclasses import dataclass
from functools import lru_cache, reduce

import numpy as np
from numpy.typing import NDArray

from dmrr_lib.model import Array

LONGEST = 0.5  # length scale, as a share of the range; each next one is RUNG times shorter
RUNG = 4


@dataclass(frozen=True)
class Axis:
    """A regressor, smoothly stretched where its values crowd, so that one length scale suits."""

    octiles: Array | None  # None: even enough as it is

    @classmethod
    def of(cls, x: Array) -> "Axis":
        values = np.unique(x)
        octiles = np.interp(np.linspace(0, len(values) - 1, 9), np.arange(len(values)), values)
        widths = np.diff(octiles)
        crowded = widths.min() > 0 and np.exp(np.log(widths).mean()) < widths.mean() / 2
        return cls(octiles if crowded else None)

    def __call__(self, x: Array) -> Array:
        if self.octiles is None:
            return x
        widths = np.diff(self.octiles)
        u = np.arcsinh((np.r_[0, 1, x][:, None] - self.octiles[1:]) / widths + 0.5).sum(axis=1)
        return (u[2:] - u[0]) / (u[1] - u[0])


def stretch(axes: list[Axis], points: Array) -> Array:
    return np.column_stack([axis(x) for axis, x in zip(axes, points.T)])


def chebyshev(u: Array, orders: NDArray[np.int_]) -> Array:
    """(n, terms): products of Chebyshev polynomials, for u of shape (n, d) in [0, 1]."""
    factors = (
        np.polynomial.chebyshev.chebvander(np.clip(2 * x - 1, -1, 1), order.max()).T[order]
        for x, order in zip(u.T, orders.T)
    )
    return reduce(np.multiply, factors).T


@lru_cache(maxsize=16)
def priors(
    size: int, d: int, usual_degree: int, bandwidth: float | None
) -> tuple[NDArray[np.int_], Array]:
    """The orders (terms, d) of about `size` terms, and a root (terms, terms) of each prior.

    Each prior is scaled so that what a polynomial of `usual_degree` misses has variance about 1.
    """
    highest = min(size, int(50_000 ** (1 / d)))
    orders = np.indices((highest,) * d).reshape(d, -1).T
    active = np.count_nonzero(orders, axis=1)
    cost = orders.sum(axis=1) * active  # interactions are resolved less finely than main effects
    kept = np.argsort(cost, kind="stable")[: np.sum(cost <= np.sort(cost)[size - 1])]
    orders, active = orders[kept], active[kept]

    resolved = int(orders.max()) + 1
    nodes = (1 + np.cos(np.pi * (np.arange(2 * resolved) + 0.5) / (2 * resolved))) / 2
    project = np.linalg.pinv(chebyshev(nodes[:, None], np.arange(resolved)[:, None]))
    r = np.abs(nodes[:, None] - nodes)
    if bandwidth is None:
        lengths = LONGEST / RUNG ** np.arange(6.0)
        kernels = [(1 + 3**0.5 * r) * np.exp(-(3**0.5) * r)]  # Matérn 3/2, much like a spline
        kernels += [
            np.exp(-0.5 * (r / length) ** 2) for length in lengths[lengths > 1.5 / resolved]
        ]
    else:
        kernels = [np.exp(-((r / np.clip(bandwidth, 1 / resolved, 2)) ** 2))]

    covariances = []
    for rank, kernel in enumerate(kernels):
        one_axis = project @ kernel @ project.T
        product = np.prod([one_axis[np.ix_(order, order)] for order in orders.T], axis=0)
        subsets = [active <= d]
        if d > 1:  # additive, too; and the first kernel may bend along one regressor alone
            subsets += [active <= 1, *((active == 1) & (o > 0) for o in orders.T if rank == 0)]
        for subset in subsets:
            missed = subset & ((orders.sum(axis=1) > usual_degree) | (active > 1))
            covariances.append(product * np.outer(subset, subset) / (np.diag(product) @ missed / 2))
    return orders, square_root(np.array(covariances))


def square_root(covariance: Array) -> Array:
    """R with RR' = covariance, which may be singular."""
    values, vectors = np.linalg.eigh(covariance)
    return vectors * np.sqrt(np.maximum(values, 0))[..., None, :]
