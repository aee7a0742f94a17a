"""The user's parametric models: polynomials of a given degree, or formulas."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import comb
from typing import Any, TypeAlias

import numpy as np

from dmrr_lib.fitting.columns import Columns
from dmrr_lib.model import Array

MAX_DEGREE = 10


@dataclass(frozen=True)
class Polynomial:
    """An intercept, plus powers 1 to `degree` of each regressor."""

    regressors: tuple[str, ...]
    degree: int
    scales: tuple[tuple[float, float], ...]  # centre and range: raw powers would lose digits

    @classmethod
    def of(cls, columns: Columns, degree: int) -> "Polynomial":
        whole = isinstance(degree, int | np.integer) and not isinstance(degree, bool)
        if not whole or not 0 <= degree <= MAX_DEGREE:
            raise ValueError(
                f"a model is a degree from 0 to {MAX_DEGREE}, or a formula with data=; "
                f"not {degree!r}"
            )
        scales = tuple((float(c.mean()), float(np.ptp(c)) or 1.0) for c in columns.values())
        return cls(tuple(columns), int(degree), scales)

    @property
    def variables(self) -> tuple[str, ...]:
        return self.regressors

    @property
    def names(self) -> list[str]:
        powers = ["", *(f"^{k}" for k in range(2, self.degree + 1))][: self.degree]
        return ["Intercept"] + [name + power for name in self.regressors for power in powers]

    def matrix(self, columns: Columns) -> Array:
        terms = [np.ones(len(next(iter(columns.values()))))]
        for name, (centre, span) in zip(self.regressors, self.scales, strict=True):
            t = (columns[name] - centre) / span
            for k in range(self.degree):
                terms.append(terms[-1] * t if k else t)
        return np.array(terms).T

    def to_user_units(self) -> Array:
        """The matrix that turns coefficients of ((x − centre)/range)ᵏ into those of xᵏ."""
        change = np.zeros((len(self.names),) * 2)
        change[0, 0] = 1
        for j, (centre, span) in enumerate(np.array(self.scales)):
            place = [0, *range(1 + j * self.degree, 1 + (j + 1) * self.degree)]
            for k in range(1, self.degree + 1):
                for i in range(k + 1):
                    change[place[i], place[k]] = comb(k, i) * (-centre / span) ** (k - i) / span**i
        return change


@dataclass(frozen=True)
class Formula:
    """One side of a formula, as formulaic reads it."""

    spec: Any
    variables: tuple[str, ...]
    regressors: tuple[str, ...]  # the numeric variables, which are the ones a smoother can use

    @classmethod
    def of(cls, columns: Columns, side: Any) -> "Formula":
        spec = _evaluate(side, columns).model_spec
        numeric = {
            variable
            for factor, variables in spec.factor_variables.items()
            for variable in variables
            if not factor.expr.startswith("C(")
        }
        variables = tuple(name for name in columns if name in spec.required_variables)
        regressors = tuple(v for v in variables if v in numeric and columns[v].dtype != object)
        return cls(spec, variables, regressors)

    @property
    def names(self) -> list[str]:
        return list(self.spec.column_names)

    def matrix(self, columns: Columns) -> Array:
        matrix = np.asarray(_evaluate(self.spec, columns), dtype=float)
        bad = np.argwhere(~np.isfinite(matrix))
        if len(bad):
            row, term = bad[0]
            where = ", ".join(f"{name} = {columns[name][row]}" for name in self.variables)
            raise ValueError(f"the term {self.names[term]} is not a finite number at {where}")
        return matrix

    def to_user_units(self) -> Array:
        return np.eye(len(self.names))


Terms: TypeAlias = Polynomial | Formula


def parse(text: str, available: list[str]) -> tuple[Any, Any, list[str]]:
    """The left side (None if there is none), the right side, and the columns that they use."""
    import formulaic

    with _plain_errors(text):
        context = {"__formulaic_variables_available__": available}  # what "." stands for
        formula: Any = formulaic.Formula(text, _context=context)
        left, right = getattr(formula, "lhs", None), getattr(formula, "rhs", formula)
        if not isinstance(right, formulaic.SimpleFormula):
            raise ValueError(f"cannot use the formula {text!r}: it has several parts")
        # A formula's own list leaves out names inside transforms such as poly(x, 2).
        mentioned = " ".join(
            factor.expr for side in (left or [], right) for term in side for factor in term.factors
        )
    return (
        left,
        right,
        [name for name in available if re.search(rf"(?<!\w){re.escape(name)}(?![\w(])", mentioned)],
    )


def _evaluate(model: Any, columns: Columns) -> Any:
    import pandas as pd

    with _plain_errors(getattr(model, "formula", model)), np.errstate(all="ignore"):
        frame = pd.DataFrame(columns, copy=False)
        return model.get_model_matrix(frame, context={}, na_action="ignore", output="numpy")


@contextmanager
def _plain_errors(formula: object) -> Iterator[None]:
    from formulaic.errors import DataMismatchWarning, FormulaicError

    with warnings.catch_warnings():
        warnings.simplefilter("error", DataMismatchWarning)  # a level that the fit never saw
        try:
            yield
        except (FormulaicError, DataMismatchWarning, SyntaxError) as error:
            cause = str(error).splitlines()[0]
            raise ValueError(f"cannot use the formula {str(formula)!r}: {cause}") from None
