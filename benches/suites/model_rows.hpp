// Rows at model scale, on random data, which the model/ and isa/ groups share.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>

#include "workloads/core_workloads.hpp"
#include "workloads/data.hpp"
#include "workloads/shapes.hpp"
#include "workloads/variant.hpp"

namespace qkern::bench {

/// A weight format with a kind of activations.
struct ProductKernel {
  std::string name;
  std::size_t k_multiple;  ///< The format needs k to be a multiple of this.
  std::function<Row(const std::string& name, Shape shape, Variant variant)> row;
  /// False where another kind of activations would run in place of the one in its name.
  std::function<bool(std::size_t k, Isa isa)> exists = [](std::size_t, Isa) { return true; };
};

/// A matrix of random weights, as a file holds it.
Buffer<std::byte> random_bytes(Format format, std::size_t rows, std::size_t cols);

/// The three classes, and then every format of all_formats through Weights.
std::span<const ProductKernel> product_kernels();

Row norm_rows_row(const std::string& name, Norm norm, std::size_t rows, std::size_t width,
                  Variant variant);

}  // namespace qkern::bench
