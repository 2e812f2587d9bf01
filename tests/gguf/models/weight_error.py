"""Prints what each format's from_f32 loses of a model's down projections, as a relative error."""

import argparse
from pathlib import Path

import gguf
import numpy as np
from check_models import Library, Matrix, matrix_of, relative_error
from make_models import FORMATS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", type=Path, required=True, help="libqkern_for_python.so")
    parser.add_argument("--f16", type=Path, required=True, help="the model before quantizing")
    arguments = parser.parse_args()
    library = Library(arguments.library)
    tensors = gguf.GGUFReader(arguments.f16).tensors
    original = np.concatenate([matrix_of(t).values for t in tensors if "ffn_down" in t.name])
    # No format needs more bytes than f32.
    result = Matrix(np.empty_like(original), np.empty(original.nbytes, np.uint8))
    for name in [*FORMATS, "nvfp4", "q1_0", "q2_0", "f8_e4m3", "row_int8", "row_int4"]:
        library.pack_into(result, "from_f32", name, original.tobytes())
        print(f"{name} {relative_error(result.values, original):.2%}", flush=True)


if __name__ == "__main__":
    main()
