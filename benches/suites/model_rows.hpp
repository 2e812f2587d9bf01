// Rows at model scale, on random data, which the model/ and isa/ groups share.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "harness/roofline.hpp"
#include "harness/shapes.hpp"
#include "suites/core_workloads.hpp"

namespace qkern::bench {

/// Cold weights rotate through more memory than the caches hold, as a model's layers do.
enum class Cache { hot, cold };

struct Variant {
  Machine machine{};
  Cache cache = Cache::hot;

  /// "1t_hot", "mt_cold"
  [[nodiscard]] std::string name() const;
  /// Threads::all leaves the count to the library, as a caller's default Options do.
  [[nodiscard]] Options options(Activations activations = Activations::f32) const;
  [[nodiscard]] Clock clock() const;
};

/// A weight format with a kind of activations.
struct ProductKernel {
  std::string_view name;
  std::size_t k_multiple;  ///< The format needs k to be a multiple of this.
  Row (*row)(const std::string& name, Shape shape, Variant variant);
};

std::span<const ProductKernel> product_kernels();

Row norm_rows_row(const std::string& name, Norm norm, std::size_t rows, std::size_t width,
                  Variant variant);

}  // namespace qkern::bench
