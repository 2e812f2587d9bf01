#include "harness/shapes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "harness/group.hpp"
#include "harness/host.hpp"

namespace qkern::bench {
namespace {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    parts.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

// The f32 matrices and two packed copies of the weights, which are padded to whole tiles.
// Computed in double precision, which cannot overflow.
void require_room(const Shape& shape, std::string_view text) {
  constexpr double kPadding = 32;
  const auto m = static_cast<double>(shape.m);
  const auto n = static_cast<double>(shape.n);
  const auto k = static_cast<double>(shape.k);
  const double needed = 4 * (m * k + n * k + m * n) + 2 * (n + kPadding) * (k + kPadding);
  const auto available = static_cast<double>(available_memory());
  if (needed <= available) return;
  throw UsageError(
      fmt::format("--shapes: {} would not fit in memory: it needs {:.3g} GB, and {:.3g} GB is free",
                  text, needed * 1e-9, available * 1e-9));
}

Shape parse_shape(std::string_view text) {
  const auto malformed = [text] {
    return UsageError(fmt::format(
        "--shapes: '{}' is malformed: expected MxNxK, three positive integers, as in 8x4096x4096",
        text));
  };
  std::vector<std::size_t> sizes;
  for (const std::string_view part : split(text, 'x')) {
    std::size_t size = 0;
    const auto [end, error] = std::from_chars(part.data(), part.data() + part.size(), size);
    if (error == std::errc::result_out_of_range) size = SIZE_MAX;
    if (size == 0 || end != part.data() + part.size()) throw malformed();
    sizes.push_back(size);
  }
  if (sizes.size() != 3) throw malformed();
  const Shape shape{sizes[0], sizes[1], sizes[2]};
  require_room(shape, text);
  return shape;
}

}  // namespace

std::string Shape::name() const {
  return fmt::format("{}x{}x{}", m, n, k);
}

std::vector<Shape> parse_shapes(std::string_view list) {
  std::vector<Shape> shapes;
  for (const std::string_view text : split(list, ',')) shapes.push_back(parse_shape(text));
  return shapes;
}

std::vector<Shape>& user_shapes() {
  static std::vector<Shape> shapes;
  return shapes;
}

std::vector<Shape> model_shapes() {
  if (!user_shapes().empty()) return user_shapes();
  constexpr std::array<std::size_t, 4> kBatches{1, 8, 32, 512};
  constexpr std::array<std::pair<std::size_t, std::size_t>, 6> kMatrices{
      {{512, 512}, {1024, 1024}, {2048, 2048}, {4096, 4096}, {4096, 11008}, {4864, 896}}};
  std::vector<Shape> shapes;
  for (const auto& [n, k] : kMatrices) {
    for (const std::size_t m : kBatches) shapes.push_back({m, n, k});
  }
  return shapes;
}

}  // namespace qkern::bench
