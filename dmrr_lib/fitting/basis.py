"""A model matrix re-expressed with orthonormal columns, so that no choice of units can hurt."""

from dataclasses import dataclass

import numpy as np

from dmrr_lib.model import Array


@dataclass(frozen=True)
class Basis:
    shift: Array
    rotation: Array
    constant: Array | None  # the coefficients that give the curve 1, if the model contains it

    @classmethod
    def of(cls, matrix: Array, names: list[str], curve: str) -> "Basis":
        rows, terms = matrix.shape
        if not terms:
            raise ValueError(f"the {curve} model has no terms")
        shift = np.zeros(terms)
        if names[0] == "Intercept":
            shift[1:] = matrix[:, 1:].mean(axis=0)
        size = np.maximum(np.abs(matrix - shift).max(axis=0), 1e-300)
        q, r = np.linalg.qr((matrix - shift) / size)

        new_part = np.zeros(terms)  # how much of each term the earlier ones leave unexplained
        new_part[: len(r)] = np.abs(np.diag(r))
        if new_part.min() < 1e-10:
            redundant = names[np.argmax(new_part < 1e-10)]
            raise ValueError(
                f"the {curve} model is rank-deficient: in these data {redundant} is a "
                "combination of the terms before it; drop a term or lower the degree"
            )
        constant = q.mean(axis=0) * np.sqrt(rows)
        return cls(
            shift,
            np.linalg.inv(r) / size[:, None] * np.sqrt(rows),
            constant if np.allclose(q @ q.sum(axis=0), 1, rtol=1e-7) else None,
        )

    def __call__(self, matrix: Array) -> Array:
        return (matrix - self.shift) @ self.rotation

    def to_terms(self) -> Array:
        """The matrix that turns coefficients of this basis into those of the original terms."""
        change = self.rotation.copy()
        change[0] -= self.shift @ self.rotation
        return change
