from collections.abc import Iterator
from os import PathLike
from typing import Any, Literal, Protocol, TypeAlias, TypedDict, TypeVar, final, type_check_only

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Buffer

@type_check_only
class _Tensor(Protocol):
    def numpy(self) -> NDArray[Any]: ...

@type_check_only
class _ProductPath(TypedDict):
    isa: str
    activations: _Activations
    threads: int

_Activations: TypeAlias = Literal["f32", "int8", "int8_row", "bf16"]
_Floats: TypeAlias = NDArray[np.float32] | _Tensor
_FloatsT = TypeVar("_FloatsT", bound=_Floats)
_Scalar: TypeAlias = bool | int | float | str

__version__: str
formats: tuple[str, ...]

class GgufError(OSError): ...

@final
class Weights:
    """`rows` outputs by `cols` inputs, packed once. It never changes, so threads may share it."""

    @staticmethod
    def from_f32(format: str, array: _Floats, threads: int = 0) -> Weights: ...
    @staticmethod
    def from_bytes(
        format: str, buffer: Buffer | NDArray[Any] | _Tensor, rows: int, cols: int, threads: int = 0
    ) -> Weights: ...
    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def format(self) -> str: ...
    @property
    def nbytes(self) -> int: ...
    def dequantize(self) -> NDArray[np.float32]: ...
    def to_bytes(self) -> bytes:
        """As a GGUF file holds them."""

@final
class GgufTensor:
    @property
    def name(self) -> str: ...
    @property
    def type_name(self) -> str: ...
    @property
    def format(self) -> str | None:
        """None for a type that qkern lacks."""
    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def matrices(self) -> int:
        """More than 1 for experts."""
    def weights(self, matrix: int = 0, threads: int = 0) -> Weights: ...

@final
class GgufFile:
    """A model's tensors, by name. `path` may be any shard of a split model."""

    def __init__(self, path: str | bytes | PathLike[str]) -> None: ...
    def __getitem__(self, name: str, /) -> GgufTensor: ...
    def __contains__(self, name: str, /) -> bool: ...
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[str]: ...
    def keys(self) -> list[str]: ...
    def metadata_keys(self) -> list[str]: ...
    def value(self, key: str) -> _Scalar | list[_Scalar]: ...

def matmul(
    w: Weights,
    a: _FloatsT,
    bias: _Floats | None = None,
    activations: _Activations = "f32",
    threads: int = 0,
    out: _FloatsT | None = None,
) -> _FloatsT:
    """y[..., rows] = a[..., cols] @ w.T + bias"""

def matmul_in_openmp(
    gomp_parallel: int,
    threads: int,
    w: Weights,
    a: _FloatsT,
    bias: _Floats | None,
    activations: _Activations,
) -> _FloatsT: ...
def last_product_path() -> _ProductPath:
    """What this thread's last product ran."""

def block_depth(format: str) -> int:
    """What `cols` must be a multiple of."""

def max_threads() -> int: ...
