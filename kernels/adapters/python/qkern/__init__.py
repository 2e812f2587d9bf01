"""Fast products with GGUF's quantized formats, for NumPy and PyTorch."""

import importlib
from types import ModuleType

from qkern._native import (
    GgufError,
    GgufFile,
    GgufTensor,
    Weights,
    __version__,
    block_depth,
    formats,
    last_product_path,
    matmul,
    max_threads,
)

__all__ = [
    "GgufError",
    "GgufFile",
    "GgufTensor",
    "Weights",
    "__version__",
    "block_depth",
    "formats",
    "last_product_path",
    "matmul",
    "max_threads",
]


def __getattr__(name: str) -> ModuleType:
    """Imports `qkern.torch` on first use, since PyTorch is optional and slow to load."""
    if name == "torch":
        return importlib.import_module("qkern.torch")
    raise AttributeError(f"module 'qkern' has no attribute {name!r}")
