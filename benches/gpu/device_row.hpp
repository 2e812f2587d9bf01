// The rows of gpu/, described apart from how they are timed.
#pragma once

#include <functional>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <qkern/gpu.hpp>

#include "harness/group.hpp"
#include "workloads/shapes.hpp"

namespace qkern::bench {

/// Work whose result has been checked, ready to be queued on the default stream again and again.
struct DeviceWork {
  std::function<void()> queue{};
  std::optional<double> error{};
  std::string label{};
  /// Operations an iteration, where they depend on the device and so are not in the row.
  std::uint64_t operations = 0;
};

enum class Needs { nothing, matrix_cores, half_matrix_cores, vendor_blas };

struct DeviceRow {
  std::string name{};  ///< After "gpu/".
  Work work{};
  Needs needs = Needs::nothing;
  bool cold = false;       ///< Its bytes come from device memory, not from a cache.
  std::size_t tokens = 0;  ///< How many an iteration serves, if it covers a whole model.
  std::function<DeviceWork()> prepare{};
};

using DeviceRows = std::vector<DeviceRow>;

void add_quantized_rows(DeviceRows& rows);
void add_float_rows(DeviceRows& rows);
void add_machine_rows(DeviceRows& rows);
void add_format_rows(DeviceRows& rows);
/// None without --model.
void add_model_rows(DeviceRows& rows);

/// The tokens a second of the --model.
void summarize_model(std::span<const Result> results, std::ostream& out);

/// Both tilings side by side, with the faster one and the selector's pick.
void summarize_tilings(std::span<const Result> results, std::ostream& out);

/// More than any cache holds, the Infinity Cache included, which the runtime does not report.
inline constexpr std::size_t kUncachedBytes = std::size_t{512} << 20;

/// kUncachedBytes, or little on the emulator, which only checks rows.
std::size_t uncached_bytes();

/// The work of gpu/ceiling/read, on `bytes` of memory.
DeviceWork read_memory(std::size_t bytes);

/// Inputs of gemm_f16 in +-0.05, where only a relative error tells a result from zeros.
struct HalfOperands {
  explicit HalfOperands(Shape shape);

  /// Holds a sample of the rows of `c` to the oracle, and returns their relative error.
  [[nodiscard]] double check(std::span<const float> c) const;

  Shape shape;
  std::vector<gpu::Half> a;
  std::vector<gpu::Half> b;
};

template <class Values>
auto on_device(const Values& values) {
  return gpu::DeviceBuffer<typename Values::value_type>(values);
}

/// Runs `job` once and checks it. A job has operator() and a check() that returns the error.
template <class Job>
DeviceWork verified(const std::shared_ptr<Job>& job) {
  (*job)();
  return {.queue = [job] { (*job)(); }, .error = job->check()};
}

/// A DeviceRow::prepare that builds a Job from `arguments`.
template <class Job, class... Arguments>
std::function<DeviceWork()> prepare_job(Arguments... arguments) {
  return [=] { return verified(std::make_shared<Job>(arguments...)); };
}

}  // namespace qkern::bench
