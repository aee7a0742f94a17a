"""Every estimator, by the name that users give it."""

from collections.abc import Callable

from dmrr_lib.algorithm import dmrr
from dmrr_lib.model import Curve, Estimate
from dmrr_lib.plus import dmrr_plus
from dmrr_lib.rivals import npar1, npar2, npar3, par

METHODS: dict[str, Callable[..., Estimate[Curve, Curve]]] = {
    "dmrr": dmrr,
    "par": par,
    "npar1": npar1,
    "npar2": npar2,
    "npar3": npar3,
    "dmrr+": dmrr_plus,
}
