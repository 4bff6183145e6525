"""All that a model has learned is a set of named arrays, which is what a snapshot stores."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Scalar = TypeVar("Scalar", bound=np.generic)


class Arrays(dict[str, NDArray[Any]]):
    def claim(self, name: str, shape: tuple[int, ...], dtype: type[Scalar]) -> NDArray[Scalar]:
        """The array of that name. Zeros, as in a new one, always mean that nothing was learned."""
        if name not in self:
            self[name] = np.zeros(shape, dtype)
        return self[name]
