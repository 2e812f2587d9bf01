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
#include "workloads/operands.hpp"
#include "workloads/rotation.hpp"
#include "workloads/sweeps.hpp"

namespace qkern::bench {

/// Where every row queues its work. The default stream cannot be captured in a graph.
const gpu::Stream& row_stream();

inline gpu::Launch on_row_stream() {
  return {&row_stream()};
}

inline bool is_emulated() {
  return gpu::backend() == gpu::Backend::emulator;
}

/// Work whose result has been checked, ready to be queued again and again.
struct DeviceWork {
  std::function<void()> queue{};
  std::optional<double> error{};
  std::string label{};
  /// Operations an iteration, where they depend on the device and so are not in the row.
  std::uint64_t operations = 0;
  /// How many calls of `queue` it takes to go once through the memory that it uses in turn.
  std::size_t period = 1;
  /// Not if it waits for the device, or if the cost of queuing is what it measures.
  bool from_graph = true;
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
void add_vendor_rows(DeviceRows& rows);
/// None without --model.
void add_model_rows(DeviceRows& rows);

/// The tokens a second of the --model.
void summarize_model(std::span<const Result> results, std::ostream& out);

/// Each gpu/formats/ row that has a gpu/vendor/ row of its shape, beside it.
void summarize_against_vendor(std::span<const Result> results, std::ostream& out);

/// Both tilings side by side, with the faster one and the selector's pick.
void summarize_tilings(std::span<const Result> results, std::ostream& out);

/// More than any cache holds, the Infinity Cache included, which the runtime does not report.
inline constexpr std::size_t kUncachedBytes = std::size_t{512} << 20;

/// kUncachedBytes, or little on the emulator, which only checks rows.
std::size_t uncached_bytes();

/// Each copy costs an allocation and a graph's node. A row that has this many is too small to
/// overflow the caches, so they are emptied between its rounds.
std::size_t most_copies();

/// How many copies of `bytes` a row takes in turn.
std::size_t device_copies(std::size_t bytes, Cache cache);

/// The counterpart of Cpu.
struct Gpu {
  using Floats = gpu::DeviceBuffer<float>;

  void multiply(const gpu::Weights& weights, const Floats& a, std::size_t m, Floats& out) const {
    gpu::matmul(weights, a, m, out, {}, options.activations, on_row_stream());
  }
  void rms_norm(const Floats& x, const Floats& gamma, Floats& out) const {
    gpu::rms_norm_rows(x, gamma, kNormEps, out, on_row_stream());
  }
  static void fill(Floats& values, std::size_t count, float value) {
    gpu::upload(std::vector(count, value), values.span().subspan(0, count), on_row_stream());
  }
  static std::vector<float> on_host(const Floats& values, std::size_t count) {
    std::vector<float> copy(count);
    gpu::download(values.span().subspan(0, count), copy, on_row_stream());
    return copy;
  }

  Options options{};
};

/// One product at a time, by copies of `host` on the device.
template <class OnDevice, class Host>
DeviceWork matrix_work(const Host& host, std::size_t m, Cache cache, Gpu device, Sample sample) {
  const auto operands = std::make_shared<Operands<Gpu>>(Shape{m, host.rows(), host.cols()});
  const auto matrices = std::make_shared<Rotation<OnDevice>>(
      Rotation<OnDevice>::of_copies(device_copies(host.memory_bytes(), cache), host));
  const double error = operands->check(device, matrices->current(), host, m, sample);
  return {.queue = [=] { operands->multiply(device, matrices->next(), m); },
          .error = error,
          .period = matrices->size()};
}

inline std::span<const Shape> shapes_or_users(std::span<const Shape> shapes) {
  return user_shapes().empty() ? shapes : user_shapes();
}

/// The shapes of gpu/formats/ and gpu/vendor/, each hot or cold.
std::vector<std::pair<Shape, Cache>> format_cases();

/// The row of one product, at <subject>/<hot or cold>/MxNxK.
DeviceRow matrix_row(const std::string& subject, Shape shape, Cache cache, Work work,
                     std::function<DeviceWork()> prepare);

/// The work of gpu/ceiling/read, on `bytes` of memory.
DeviceWork read_memory(std::size_t bytes);

/// Inputs of gemm_f16 in +-0.05, where only a relative error tells a result from zeros.
struct HalfOperands {
  explicit HalfOperands(Shape shape);

  /// gfx90a's matrix cores read subnormal inputs as zero, which at this size of input costs 6e-5.
  static constexpr double kTolerance = 2e-4;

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

/// Runs `job` once and checks it. A job has operator() and a check() that returns the error,
/// and a period() if that is not 1.
template <class Job>
DeviceWork verified(const std::shared_ptr<Job>& job) {
  (*job)();
  row_stream().synchronize();
  DeviceWork work{.queue = [job] { (*job)(); }, .error = job->check()};
  if constexpr (requires { job->period(); }) work.period = job->period();
  return work;
}

/// A DeviceRow::prepare that builds a Job from `arguments`.
template <class Job, class... Arguments>
std::function<DeviceWork()> prepare_job(Arguments... arguments) {
  return [=] { return verified(std::make_shared<Job>(arguments...)); };
}

}  // namespace qkern::bench
