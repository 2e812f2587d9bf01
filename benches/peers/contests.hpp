// The problems that the lanes of the weight formats are offered.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include <qkern/format.hpp>

#include "peers/names.hpp"
#include "peers/plugin_entrant.hpp"

namespace qkern::bench::versus {

struct ProductSize {
  Format format;
  Shape shape;

  [[nodiscard]] std::size_t weight_bytes() const { return file_bytes(format, shape.n, shape.k); }
  bool operator==(const ProductSize&) const = default;
};

/// One product, or all of a model's, for a lane and a mode yet to be chosen.
struct Contest {
  RowName name;
  std::vector<ProductSize> sizes;
  /// Makes the weights of the product at this index, which can be slow.
  std::function<Matrix(std::size_t)> matrix;
  bool users_shape;
};

/// From --model, --shapes and --batch, or else the usual shapes; in every format if none is given.
/// A shape's K need not suit its format.
std::vector<Contest> contests(std::span<const Format> formats);

}  // namespace qkern::bench::versus
