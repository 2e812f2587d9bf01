// How versus/ rows are named: versus/<subject>/<lane>_<mode>/MxNxK, and for all of a model's
// products, versus/products/<lane>_<threads>/M.
#pragma once

#include <array>
#include <compare>
#include <optional>
#include <string>
#include <string_view>

#include "workloads/shapes.hpp"

namespace qkern::bench::versus {

/// The subjects that are not a weight format. int4 quantizes its activations; int4_f32 does not.
enum class Kernel { int8, int4, int4_f32, layer_norm };
inline constexpr std::array kKernels{Kernel::int8, Kernel::int4, Kernel::int4_f32,
                                     Kernel::layer_norm};
std::string_view kernel_name(Kernel kernel);

inline constexpr std::string_view kWholeModel = "products";

struct Mode {
  static constexpr int kAllThreads = 0;

  int threads = 1;
  bool cold = false;  ///< Rotates through more weights than any cache holds.

  /// "1t" or "mt"
  [[nodiscard]] std::string threads_name() const;
  auto operator<=>(const Mode&) const = default;
};
inline constexpr Mode kHot{};
inline constexpr Mode kCold{.cold = true};
inline constexpr Mode kThreaded{.threads = Mode::kAllThreads};

// qkern's lanes for a format: with int8 activations, with int8_row, and with bf16.
inline constexpr const char* kOurLane = "qkern";
inline constexpr const char* kRowLane = "qkern_row";
inline constexpr const char* kBf16Lane = "qkern_bf16";

/// The counter that has a rival's time over that of one of qkern's lanes.
const char* ratio_counter(std::string_view our_lane);

// Counters. A paired one comes with two more that end in _low and _high.
inline constexpr const char* kShareCounter = "bandwidth_share";
inline constexpr const char* kLosslessErrorCounter = "lossless_error";
inline constexpr const char* kBitsCounter = "bits_per_weight";

struct RowName {
  std::string subject{};  ///< A kernel's or a format's name, or kWholeModel.
  std::string lane{};
  Mode mode{};
  Shape shape{};  ///< The whole model has only an m.

  [[nodiscard]] std::optional<Kernel> kernel() const;
  [[nodiscard]] bool is_format() const { return !kernel() && subject != kWholeModel; }
  /// Whether others are measured against it. A plug-in's lane never is, whatever its name.
  [[nodiscard]] bool is_qkern() const;
  [[nodiscard]] RowName in_lane(const std::string& other) const;
  [[nodiscard]] std::string size() const;
  [[nodiscard]] std::string text() const;
  /// Ignores the suffix /real_time. Nothing for another group's row.
  static std::optional<RowName> parse(std::string_view name);
};

}  // namespace qkern::bench::versus
