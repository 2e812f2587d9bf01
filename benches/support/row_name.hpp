// How a row that times products is named: <group>/<subject>/<lane>_<threads>_<cache>/MxNxK.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace qkern::bench {

/// out[m,n] = a[m,k] * weights[n,k]^T. All of a model's products together have only an m.
struct Shape {
  std::size_t m = 0;
  std::size_t n = 0;
  std::size_t k = 0;

  [[nodiscard]] std::uint64_t operations() const { return std::uint64_t{2} * m * n * k; }
  /// "MxNxK", or "M"
  [[nodiscard]] std::string name() const;
  /// The same two forms, with positive numbers. One that is too large becomes SIZE_MAX.
  static std::optional<Shape> parse(std::string_view text);
  // NOLINTNEXTLINE(modernize-use-nullptr): the comparison with 0 is the compiler's own
  auto operator<=>(const Shape&) const = default;
};

/// Cold weights come from memory. A whole model's are wherever its size leaves them.
enum class Cache { hot, cold, unsaid };

/// The conditions under which a row runs.
struct Mode {
  static constexpr int kAllThreads = 0;  ///< The kernel may use all, and chooses how many.
  static constexpr int kUnsaid = -1;

  int threads = 1;
  Cache cache = Cache::hot;

  [[nodiscard]] bool is_cold() const { return cache == Cache::cold; }
  [[nodiscard]] bool is_threaded() const { return threads != 1 && threads != kUnsaid; }
  /// "1t_hot", "mt_cold", "4t", "hot"
  [[nodiscard]] std::string name() const;
  auto operator<=>(const Mode&) const = default;
};

struct RowName {
  std::string group{};    ///< "model", "gpu/formats"
  std::string subject{};  ///< "q4_k_a8", or in a race "q4_k"
  std::string lane{};     ///< Whose kernel, or which tier. Empty if there is no choice.
  Mode mode{};
  Shape shape{};

  [[nodiscard]] RowName in_lane(std::string other) const;
  [[nodiscard]] std::string text() const;
  /// Ignores the suffix of a row's clock. Nothing for a row of another kind.
  static std::optional<RowName> parse(std::string_view name);
};

}  // namespace qkern::bench
