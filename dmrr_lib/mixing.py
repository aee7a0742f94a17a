"""The mixing parameter λ (§4 and §5.2).

MRR1 and MRR2 both have the form  parametric + λ · repair.  In MRR1 the repair is the local fit
minus the parametric one; in MRR2 it is the smoothed residuals. So one projection gives every λ.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from dmrr_lib.model import Array, Response


@dataclass(frozen=True)
class Oracle:
    """Asks for the λ* of §4, which knows the true curve ψ at the design's rows."""

    truth: Array


Rule: TypeAlias = float | Literal["printed", "leave-one-out"] | Oracle


def projection(repair: Array, shortfall: Array, counts: Array) -> Array:
    """⟨repair, shortfall⟩ / ‖repair‖²: λ* for shortfall = ψ − parametric, and §5.2 for y − it."""
    return _per_unit_repair(repair * shortfall, repair, counts)


def leave_one_out_projection(
    repair: Array, repair_left_out: Array, shortfall: Response, own_share: Array, counts: Array
) -> Array:
    """§5.2 with a repair in the numerator that has not seen the observation it is judged on.

    `own_share` is how much of an observation's own noise the leaving out removes. It is needed
    only for pooled rows, whose observations differ from their average.
    """
    agreement = repair_left_out * shortfall.value - own_share * shortfall.scatter
    return _per_unit_repair(agreement, repair, counts)


def odds(leverage: Array) -> Array:
    """h/(1 − h). Leaving out observation i moves its fit by −odds × its residual."""
    return leverage / np.maximum(1 - leverage, 1e-3)


def _per_unit_repair(agreement: Array, repair: Array, counts: Array) -> Array:
    return (agreement @ counts) / np.maximum(repair**2 @ counts, 1e-300)
