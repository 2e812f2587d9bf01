"""Writes the codebooks of IQ1 to IQ3 as headers, from the values in the `gguf` package."""

import argparse
from pathlib import Path

import numpy as np
from gguf import quants

# IQ1_M has the grid of IQ1_S.
FORMATS = ["IQ1_S", "IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ3_XXS", "IQ3_S"]
ENTRIES_TO_A_LINE = 11

HEADER = """\
// The grid of {name}. It is a fact of the file format, which kernels/write_grids.py takes from the
// `gguf` package. Its levels stand for {values}.
#pragma once

#include "qkern/base/scalar.hpp"

namespace qkern::detail::inline QKERN_FLAGS {{

struct {name}_Grid {{
  static constexpr size_t kWidth = {width};
  // clang-format off
  static constexpr uint16_t kEntries[{count}] = {{
{lines}
  }};
  // clang-format on
}};

}}  // namespace qkern::detail::inline QKERN_FLAGS
"""


def header_of(name: str) -> str:
    source = getattr(quants, name)
    source.init_grid()
    count, width = source.grid_shape
    values, levels = np.unique(source.grid.astype(int).ravel(), return_inverse=True)
    entries = (levels.reshape(count, width) << np.arange(0, 16, 16 // width)).sum(axis=1)
    lines = [
        "      " + " ".join(f"{entry:#06x}," for entry in entries[i : i + ENTRIES_TO_A_LINE])
        for i in range(0, count, ENTRIES_TO_A_LINE)
    ]
    return HEADER.format(
        name=name,
        values=", ".join(map(str, values)),
        width=width,
        count=count,
        lines="\n".join(lines),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="kernels/include/qkern/format/grids")
    folder: Path = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for name in FORMATS:
        (folder / f"{name.lower()}.hpp").write_text(header_of(name))


if __name__ == "__main__":
    main()
