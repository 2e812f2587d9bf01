// Rows at model scale, on random data, which the model/ and isa/ groups share.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "workloads/product_row.hpp"

namespace qkern::bench {

/// A weight format with a kind of activations.
struct ProductKernel {
  std::string name;
  Format format;
  std::optional<Activations> activations;  ///< None for the exact product of int8 values.

  /// False where another kind of activations would run in place of the one in its name.
  [[nodiscard]] bool exists(std::size_t k, Isa isa) const;
  [[nodiscard]] Row row(const RowName& row, Isa isa = Isa::automatic) const;
};

/// The exact product, the formats of the three classes under their names, and then every format.
std::span<const ProductKernel> product_kernels();

Row norm_rows_row(const std::string& name, Norm norm, std::size_t rows, std::size_t width,
                  Machine machine);

}  // namespace qkern::bench
