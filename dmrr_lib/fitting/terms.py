"""The user's parametric models: polynomials of a given degree, or formulas."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import comb
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from dmrr_lib.fitting.columns import Columns
from dmrr_lib.model import Array

MAX_DEGREE = 10


class Powers(NamedTuple):
    """Powers 1 to `degree` of (x − centre) / span. Raw powers of x would lose digits."""

    degree: int
    centre: float
    span: float

    @classmethod
    def of(cls, x: Array, degree: int) -> "Powers":
        if len(np.unique(x[:1000])) <= degree:  # on k values, powers from k up add nothing
            degree = min(degree, len(np.unique(x)) - 1)
        return cls(degree, x.mean(), np.ptp(x))


@dataclass(frozen=True)
class Polynomial:
    """An intercept, plus powers of each regressor."""

    powers: dict[str, Powers]

    @classmethod
    def of(cls, columns: Columns, degree: int) -> "Polynomial":
        whole = isinstance(degree, int | np.integer) and not isinstance(degree, bool)
        if not whole or not 0 <= degree <= MAX_DEGREE:
            raise ValueError(
                f"a model is a degree from 0 to {MAX_DEGREE}, or a formula with data=; "
                f"not {degree!r}"
            )
        return cls({name: Powers.of(x, int(degree)) for name, x in columns.items()})

    @property
    def regressors(self) -> tuple[str, ...]:
        return tuple(self.powers)

    @property
    def variables(self) -> tuple[str, ...]:
        return self.regressors

    @property
    def names(self) -> list[str]:
        terms = [(name, k) for name, p in self.powers.items() for k in range(1, p.degree + 1)]
        return ["Intercept"] + [name if k == 1 else f"{name}^{k}" for name, k in terms]

    def matrix(self, columns: Columns) -> Array:
        terms = [np.ones(len(next(iter(columns.values()))))]
        for name, (degree, centre, span) in self.powers.items():
            t = (columns[name] - centre) / span
            for k in range(degree):
                terms.append(terms[-1] * t if k else t)
        return np.array(terms).T

    def to_user_units(self) -> Array:
        """The matrix that turns coefficients of these powers into those of x, x², ..."""
        change, first = np.eye(len(self.names)), 1
        for degree, centre, span in self.powers.values():
            place = [0, *range(first, first + degree)]
            for k in range(1, degree + 1):
                for i in range(k + 1):
                    change[place[i], place[k]] = comb(k, i) * (-centre / span) ** (k - i) / span**i
            first += degree
        return change


@dataclass(frozen=True)
class Formula:
    """One side of a formula, as formulaic reads it."""

    spec: Any
    variables: tuple[str, ...]
    regressors: tuple[str, ...]  # the numeric variables, which are the ones a smoother can use

    @classmethod
    def of(cls, columns: Columns, side: Any) -> "Formula":
        matrix = _evaluate(side, columns)
        factors = _factors(side)
        numeric = _mentioned([f for f in factors if not f.startswith("C(")], list(columns))
        regressors = tuple(name for name in numeric if columns[name].dtype != object)
        formula = cls(matrix.model_spec, tuple(_mentioned(factors, list(columns))), regressors)

        alone = formula.matrix({name: column[:1] for name, column in columns.items()})
        if not np.allclose(alone, np.asarray(matrix, dtype=float)[:1], rtol=1e-9, atol=1e-12):
            raise ValueError(
                f"a term of {str(side)!r} depends on other rows, so it cannot be used to predict; "
                "center(x) and scale(x) remember the mean and sd that they were fitted with"
            )
        return formula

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
    return left, right, _mentioned(_factors(left or []) + _factors(right), available)


def _factors(side: Any) -> list[str]:
    return [factor.expr for term in side for factor in term.factors]


def _mentioned(factors: list[str], names: list[str]) -> list[str]:
    """The names that occur. formulaic's own list misses poly(x, 2) and Sepal.Length."""
    choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    found = re.findall(rf"(?<![\w.])({choices})(?![\w(])", " ".join(factors))
    return [name for name in dict.fromkeys(found) if name in names]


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
