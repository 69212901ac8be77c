"""Names for annotations. A result is a NumPy array or a tensor, whichever the scores were."""

from typing import Any, Protocol, TypeAlias

import numpy.typing as npt


class SupportsDLPack(Protocol):
    def __dlpack__(self) -> Any: ...


ArrayLike: TypeAlias = npt.ArrayLike | SupportsDLPack
Floats: TypeAlias = Any
Integers: TypeAlias = Any
Bools: TypeAlias = Any
