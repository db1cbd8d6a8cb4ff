"""Reading single numbers from arrays at the speed of lists."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def flat(array: NDArray[Any]) -> Any:
    """Return the entries of `array` as a flat sequence of Python numbers, without copying if it is contiguous."""
    return array.ravel().data


class HoldsFlat:
    """Base of objects with `flat` attributes, which pickle and deepcopy would otherwise refuse."""

    def __getstate__(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        arrays = {name: np.asarray(value) for name, value in vars(self).items() if isinstance(value, memoryview)}
        return {name: value for name, value in vars(self).items() if name not in arrays}, arrays

    def __setstate__(self, state: tuple[dict[str, Any], dict[str, NDArray[Any]]]) -> None:
        vars(self).update(state[0], **{name: flat(array) for name, array in state[1].items()})
