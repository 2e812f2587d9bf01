// How versus/ rows are named: versus/<kernel>/<lane>_<mode>/MxNxK.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "harness/shapes.hpp"

namespace qkern::bench::versus {

/// int4 quantizes its activations to int8; int4_f32 keeps them in f32.
enum class Kernel { int8, int4, int4_f32, layer_norm };

/// One thread with the same weights each time, one with weights that no cache holds, all threads.
enum class Mode { hot, cold, threaded };

inline constexpr std::array kKernels{Kernel::int8, Kernel::int4, Kernel::int4_f32,
                                     Kernel::layer_norm};
inline constexpr std::array kModes{Mode::hot, Mode::cold, Mode::threaded};

// Counters on qkern's rows, which let a saved run be judged against the machine's own limits.
inline constexpr const char* kBandwidthCounter = "bandwidth_ceiling";
inline constexpr const char* kSpeedupCounter = "ceiling_speedup";

struct RowName {
  Kernel kernel = Kernel::int8;
  std::string lane{};
  Mode mode = Mode::hot;
  Shape shape{};

  [[nodiscard]] bool is_qkern() const { return lane.starts_with("qkern"); }
  [[nodiscard]] std::string text() const;
  /// Ignores a suffix such as /real_time. Nothing for another group's row.
  static std::optional<RowName> parse(std::string_view name);
};

std::string_view kernel_name(Kernel kernel);

}  // namespace qkern::bench::versus
