"""Holds qkern's formats and its GGUF reader to the `gguf` package and llama.cpp's quantizer."""

import argparse
import ctypes
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from make_models import FORMATS
from numpy.typing import NDArray

Values = NDArray[np.float32]
Bytes = NDArray[np.uint8]

TYPES = [Type[name.upper()] for name in FORMATS]
# The formats whose from_f32 gives the package's bytes. The others search.
ROUNDED = [Type[name] for name in "F32 F16 BF16 Q8_0 Q4_0 Q4_1 Q5_0 Q5_1 MXFP4".split()]
ERROR_ALLOWED = 1.05  # times that of llama.cpp's quantizer


class Matrix(NamedTuple):
    values: Values
    data: Bytes  # a line for each row


def decode(data: Bytes, type: Type) -> Matrix:
    return Matrix(gguf.dequantize(data, type), data)


def matrix_of(tensor: gguf.ReaderTensor) -> Matrix:
    return decode(np.atleast_2d(tensor.data).view(np.uint8), tensor.tensor_type)


class Library:
    """Packs a matrix as qkern::Weights, and gives its dequantize_row and its to_bytes."""

    def __init__(self, path: Path) -> None:
        self._functions = ctypes.CDLL(str(path.resolve()))

    def pack(self, function: str, type: Type, shape: tuple[int, ...], *source: bytes) -> Matrix:
        result = Matrix(
            np.full(shape, np.nan, np.float32),
            np.empty(gguf.quant_shape_to_byte_shape(shape, type), np.uint8),
        )
        self.pack_into(result, function, type.name, *source)
        return result

    def pack_into(self, result: Matrix, function: str, format: str, *source: bytes) -> None:
        call = self._functions[function]
        call.restype = ctypes.c_char_p
        shape = map(ctypes.c_size_t, result.values.shape)
        outputs = [ctypes.c_void_p(array.ctypes.data) for array in result]
        if failure := call(format.encode(), *shape, *outputs, *source):
            raise RuntimeError(f"{function} of {format}: {failure.decode()}")


def differences(subject: str, actual: Matrix, expected: Matrix) -> Iterator[str]:
    for part in Matrix._fields:
        got, wanted = getattr(actual, part), getattr(expected, part)
        if not np.array_equal(got, wanted):
            wrong = np.argwhere(got != wanted)
            at = tuple(wrong[0].tolist())
            yield f"{subject}: {part}{at} is {got[at]}, not {wanted[at]}; {len(wrong)} differ"


def check_tensors(library: Library, path: Path, file: gguf.GGUFReader) -> Iterator[str]:
    for tensor in file.tensors:
        expected = matrix_of(tensor)
        source = os.fsencode(path), tensor.name.encode()
        actual = library.pack("from_file", tensor.tensor_type, expected.values.shape, *source)
        yield from differences(f"{path.name}, {tensor.name}", actual, expected)
    types = sorted({tensor.tensor_type.name for tensor in file.tensors})
    print(f"{path.name}: {len(file.tensors)} tensors of {' '.join(types)}", flush=True)


def random_blocks(type: Type, rows: int, blocks_a_row: int) -> Matrix:
    """Random bytes, subnormal scales among them, but for the blocks that are not finite."""
    size = gguf.GGML_QUANT_SIZES[type][1]
    random = np.random.default_rng(type.value)
    blocks = random.integers(0, 256, (2 * rows * blocks_a_row, size), np.uint8)
    with np.errstate(all="ignore"):
        finite = np.isfinite(gguf.dequantize(blocks, type)).all(axis=1)
    if type == Type.NVFP4:  # The package gives a number for a scale that is NaN.
        finite &= (blocks[:, :4] != 0xFF).all(axis=1)
    blocks = blocks[finite][: rows * blocks_a_row]
    # Only the exponents, of which a block has at most four, may miss any value.
    if sum(len(np.unique(column)) < 256 for column in blocks.T) > (4 if type == Type.NVFP4 else 2):
        raise RuntimeError(f"the random blocks of {type.name} do not use every code")
    return decode(blocks.reshape(rows, -1), type)


def check_random_blocks(library: Library, type: Type) -> Iterator[str]:
    expected = random_blocks(type, rows=331, blocks_a_row=25)
    actual = library.pack("from_bytes", type, expected.values.shape, expected.data.tobytes())
    yield from differences(f"random blocks of {type.name}", actual, expected)


def check_rounding(library: Library, type: Type) -> Iterator[str]:
    """The model's own weights are exact in f16 and bf16, so these formats need other values."""
    values = np.random.default_rng(1).standard_normal((64, 1024), np.float32)
    expected = decode(gguf.quantize(values, type).view(np.uint8), type)
    actual = library.pack("from_f32", type, values.shape, values.tobytes())
    yield from differences(f"from_f32 of {type.name}", actual, expected)


def relative_error(values: Values, original: Values) -> float:
    exact = original.astype(np.float64)
    return float(np.linalg.norm(values - exact) / np.linalg.norm(exact))


def check_quantizer(library: Library, original: Values, tensor: gguf.ReaderTensor) -> Iterator[str]:
    type = tensor.tensor_type
    ours = library.pack("from_f32", type, original.shape, original.tobytes())
    our_error = relative_error(ours.values, original)
    their_error = relative_error(matrix_of(tensor).values, original)
    print(f"{type.name:8}{our_error:10.3%}{their_error:16.3%}", flush=True)
    if type in ROUNDED:
        data = gguf.quantize(original, type).view(np.uint8)
    else:
        data = ours.data
        if not our_error <= ERROR_ALLOWED * their_error:
            yield f"from_f32 of {type.name}: {our_error / their_error:.3f} times llama.cpp's error"
    yield from differences(f"from_f32 of {type.name}", ours, decode(data, type))


def check_all(library: Library, f16: Path, mixed: Path, others: list[Path]) -> Iterator[str]:
    for type in [*TYPES, Type.NVFP4]:
        yield from check_random_blocks(library, type)
    for type in (Type.F16, Type.BF16):
        yield from check_rounding(library, type)
    files = {path: gguf.GGUFReader(path) for path in [f16, mixed, *others]}
    for path, file in files.items():
        yield from check_tensors(library, path, file)

    originals = {tensor.name: tensor for tensor in files[f16].tensors}
    quantized = {t.tensor_type: t for t in files[mixed].tensors if "ffn_down" in t.name}
    print(f"\nRelative error on a layer's down projection\n{'from_f32':>18}{'llama-quantize':>16}")
    for type in TYPES:
        tensor = quantized[type]
        yield from check_quantizer(library, matrix_of(originals[tensor.name]).values, tensor)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", type=Path, required=True, help="libqkern_for_python.so")
    parser.add_argument("--f16", type=Path, required=True, help="the model before quantizing")
    parser.add_argument("--mixed", type=Path, required=True, help="its recipe MIXED")
    parser.add_argument("others", nargs="*", type=Path, help="more files to check")
    arguments = parser.parse_args()
    library = Library(arguments.library)
    if failures := list(check_all(library, arguments.f16, arguments.mixed, arguments.others)):
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
