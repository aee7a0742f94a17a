"""Turning what users hand over (arrays, lists, pandas objects, dates) into named columns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dmrr_lib.model import Array

Columns: TypeAlias = dict[str, NDArray[Any]]  # floats, or objects for the levels of a factor
DAY = np.timedelta64(1, "D")


def named(values: Any, default: str) -> dict[str, Any]:
    """Split a frame, mapping, matrix or vector into vectors, keeping any names that they have."""
    if is_table(values):
        names = [str(name) for name in values]
        if len(set(names)) < len(names):
            raise ValueError(f"two columns have the same name: {names}")
        return {str(name): values[name] for name in values}
    if hasattr(values, "to_numpy") and np.ndim(values) == 1:
        return {default if getattr(values, "name", None) is None else str(values.name): values}
    try:
        array = np.atleast_1d(np.asanyarray(values))
    except ValueError:
        raise ValueError(f"the rows of {default} differ in length") from None
    if array.ndim > 2:
        raise ValueError(f"{default} must be a vector or a matrix, not of shape {array.shape}")
    if array.ndim == 1 or array.shape[1] == 1:
        return {default: array.reshape(-1)}
    return {f"{default}{j + 1}": column for j, column in enumerate(array.T)}


def is_table(values: Any) -> bool:
    return isinstance(values, Mapping) or hasattr(values, "columns")


def plain(values: Any, name: str) -> NDArray[Any]:
    """One column as floats, datetime64 or objects, with NaN, NaT or None where it is missing."""
    array = np.atleast_1d(np.asarray(values))
    if array.ndim != 1:
        raise ValueError(f"{name!r} must be one column, not of shape {array.shape}")
    if np.ma.is_masked(values):
        array = np.where(values.mask, np.array(None), array.astype(object))
    if str(getattr(values, "dtype", "")) == "category":  # a factor, even if its levels are numbers
        return np.where(values.isnull(), np.array(None), array.astype(object))
    if array.dtype.kind in "OUST":
        array = _from_objects(array.astype(object))
    if array.dtype.kind == "c":
        raise ValueError(f"{name!r} holds complex numbers")
    if array.dtype.kind == "m":
        return np.asarray(array / DAY)
    if array.dtype.kind in "MO":
        return array
    array = array.astype(float)  # a copy: later changes to the user's array cannot reach a fit
    if np.isinf(array).any():
        raise ValueError(f"{name!r} is infinite at position {np.argmax(np.isinf(array))}")
    return array


def _from_objects(array: NDArray[Any]) -> NDArray[Any]:
    import pandas as pd

    kind = pd.api.types.infer_dtype(array[pd.notna(array)])
    if kind in ("date", "datetime", "datetime64"):
        return pd.to_datetime(array, utc=True).tz_localize(None).to_numpy()
    if kind in ("timedelta", "timedelta64"):
        return pd.to_timedelta(array).to_numpy()
    if kind in ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"):
        return np.where(pd.isna(array), np.nan, array).astype(float)
    return np.where(pd.isna(array), np.array(None), array)


def is_missing(column: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray(
        np.equal(column, np.array(None)) if column.dtype == object else np.isnan(column)
    )


@dataclass(frozen=True)
class Calendar:
    """Dates count as days since the earliest date in their column."""

    origins: dict[str, np.datetime64]

    @classmethod
    def of(cls, columns: Columns) -> "Calendar":
        return cls({name: c.min() for name, c in columns.items() if c.dtype.kind == "M"})

    def to_numbers(self, columns: Columns) -> Columns:
        for name, column in columns.items():
            if (column.dtype.kind == "M") != (name in self.origins):
                was = "dates" if name in self.origins else "not dates"
                raise ValueError(
                    f"the values of {name!r} in the fit were {was}; give the same kind"
                )
        dates = {
            name: (columns[name] - day) / DAY
            for name, day in self.origins.items()
            if name in columns
        }
        return columns | dates

    def to_dates(self, name: str, days: Array) -> NDArray[Any]:
        """A column as the user gave it, for plots."""
        if name not in self.origins:
            return days
        return np.asarray(self.origins[name] + (days * 86_400e6).astype("timedelta64[us]"))


def require_numbers(columns: Columns) -> None:
    for name, column in columns.items():
        if column.dtype == object:
            odd = (repr(value) for value in column if not isinstance(value, int | float | None))
            holds = next(odd, "categories")
            raise ValueError(f"{name!r} must hold numbers or dates, but it holds {holds}")
