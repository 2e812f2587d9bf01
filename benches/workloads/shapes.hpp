// The matrix shapes that the model-scale groups share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace qkern::bench {

/// out[m,n] = a[m,k] * weights[n,k]^T
struct Shape {
  std::size_t m = 0;
  std::size_t n = 0;
  std::size_t k = 0;

  [[nodiscard]] std::uint64_t operations() const { return std::uint64_t{2} * m * n * k; }
  /// "MxNxK"
  [[nodiscard]] std::string name() const;
  bool operator==(const Shape&) const = default;
};

/// Parses "MxNxK,MxNxK,...". Throws UsageError for one that is malformed or too large for memory.
std::vector<Shape> parse_shapes(std::string_view list);

/// The shapes given with --shapes; empty without that flag.
std::vector<Shape>& user_shapes();

/// The user's shapes, or else m of 1, 8, 32 and 512 against six weight matrices of real models.
/// --batch replaces every m. Shapes that share a weight matrix are adjacent.
std::vector<Shape> model_shapes();

}  // namespace qkern::bench
