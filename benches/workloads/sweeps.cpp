#include "workloads/sweeps.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <qkern/threads.hpp>

#include "harness/host.hpp"
#include "support/count.hpp"
#include "support/text.hpp"

namespace qkern::bench {
namespace {

constexpr std::size_t kLargestBatch = 65'536;
constexpr std::size_t kMostThreads = 1024;  // The library starts no more.

std::vector<Shape> given_shapes;
std::vector<std::size_t> given_batches;
std::vector<int> given_threads;

template <class T>
void add_once(std::vector<T>& all, T value) {
  if (std::ranges::count(all, value) == 0) all.push_back(value);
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

}  // namespace

const std::vector<Shape>& user_shapes() {
  return given_shapes;
}

const std::vector<std::size_t>& user_batches() {
  return given_batches;
}

const std::vector<int>& user_threads() {
  return given_threads;
}

void add_user_shapes(const std::string& list) {
  for (const std::string_view text : split(list, ',')) {
    const std::optional<Shape> shape = Shape::parse(text);
    if (!shape || shape->n == 0) {
      throw UsageError(fmt::format(
          "--shapes: '{}' is malformed: expected MxNxK, three positive integers, as in 8x4096x4096",
          text));
    }
    require_room(*shape, text);
    add_once(given_shapes, *shape);
  }
}

void add_user_batches(const std::string& list) {
  for (const std::string_view item : split(list, ',')) {
    add_once(given_batches, parse_count("--batch", std::string(item), kLargestBatch));
  }
}

void add_user_threads(const std::string& list) {
  for (const std::string_view item : split(list, ',')) {
    add_once(given_threads,
             static_cast<int>(parse_count("--threads", std::string(item), kMostThreads)));
  }
}

std::vector<std::size_t> batches_or(const std::vector<std::size_t>& usual) {
  return given_batches.empty() ? usual : given_batches;
}

std::vector<int> threads_or(const std::vector<int>& usual) {
  return given_threads.empty() ? usual : given_threads;
}

std::vector<int> exact_thread_counts() {
  std::vector<int> usual{1};
  add_once(usual, max_threads());
  return threads_or(usual);
}

std::vector<Shape> model_shapes() {
  const std::vector<Shape> usual{{1, 512, 512},   {1, 1024, 1024},  {1, 2048, 2048},
                                 {1, 4096, 4096}, {1, 4096, 11008}, {1, 4864, 896}};
  const bool given = !given_shapes.empty();
  if (given && given_batches.empty()) return given_shapes;
  std::vector<Shape> shapes;
  for (Shape shape : given ? given_shapes : usual) {
    for (const std::size_t m : batches_or({1, 8, 32, 512})) {
      shape.m = m;
      if (given) require_room(shape, shape.name());
      add_once(shapes, shape);
    }
  }
  return shapes;
}

}  // namespace qkern::bench
