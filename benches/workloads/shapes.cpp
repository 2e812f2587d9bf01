#include "workloads/shapes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "harness/group.hpp"
#include "harness/host.hpp"
#include "workloads/sweeps.hpp"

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

// The f32 matrices and two packed copies of the widest weights, padded to whole tiles.
// Computed in double precision, which cannot overflow.
void require_room(const Shape& shape, std::string_view text) {
  constexpr double kPadding = 32;
  const auto m = static_cast<double>(shape.m);
  const auto n = static_cast<double>(shape.n);
  const auto k = static_cast<double>(shape.k);
  const double needed = 4 * (m * k + n * k + m * n) + 8 * (n + kPadding) * (k + kPadding);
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
  const std::vector<Shape> usual{{1, 512, 512},   {1, 1024, 1024},  {1, 2048, 2048},
                                 {1, 4096, 4096}, {1, 4096, 11008}, {1, 4864, 896}};
  const bool given = !user_shapes().empty();
  if (given && user_batches().empty()) return user_shapes();
  std::vector<Shape> shapes;
  for (Shape shape : given ? user_shapes() : usual) {
    for (const std::size_t m : batches_or({1, 8, 32, 512})) {
      shape.m = m;
      if (given) require_room(shape, shape.name());
      if (std::ranges::count(shapes, shape) == 0) shapes.push_back(shape);
    }
  }
  return shapes;
}

}  // namespace qkern::bench
