// kernel_server/: the latency of one call, from host memory to host memory, made three ways.
#include <fmt/format.h>

#include <algorithm>
#include <ostream>

#include "groups/gpu/device_row.hpp"
#include "workloads/verify.hpp"

namespace qkern::bench {
namespace {

constexpr Shape kShape{64, 64, 64};

enum class Way { process_per_call, persistent, in_process };

std::string row_name(std::string_view kernel, Way way) {
  constexpr const char* kWays[] = {"process_per_call", "persistent", "in_process"};
  return fmt::format("kernel_server/{}/{}/{}", kernel, kWays[static_cast<std::size_t>(way)],
                     kernel == "echo" ? "8B" : kShape.name());
}

/// `call` applied to a new server each time, or to one that stays.
template <class Call>
auto through_server(Way way, Call call) {
  return [way, call, kept = std::make_shared<gpu::KernelServer>()] {
    if (way == Way::persistent) return call(*kept);
    gpu::KernelServer fresh;
    return call(fresh);
  };
}

/// What a worker does for a request: upload, multiply, download, in memory that it keeps.
struct InProcess {
  std::vector<float> operator()() {
    gpu::upload(host.a, a.span());
    gpu::upload(host.b, b.span());
    gpu::gemm_f16(kShape.m, kShape.n, kShape.k, a, b, c);
    return c.to_host();
  }

  HalfOperands host{kShape};
  gpu::DeviceBuffer<gpu::Half> a{kShape.m * kShape.k};
  gpu::DeviceBuffer<gpu::Half> b{kShape.k * kShape.n};
  gpu::DeviceBuffer<float> c{kShape.m * kShape.n};
};

Workload gemm(Way way) {
  const auto local = std::make_shared<InProcess>();
  const std::vector<float> expected = (*local)();
  std::function<std::vector<float>()> call = [local] { return (*local)(); };
  if (way != Way::in_process) {
    call = through_server(way, [local](gpu::KernelServer& server) {
      return server.gemm_f16(kShape.m, kShape.n, kShape.k, local->host.a, local->host.b);
    });
  }
  require_equal(call(), expected, "the product, against the one made in process");
  return {.loop = repeat(call),
          .error = local->host.check(expected),
          .label = gpu::backend() == gpu::Backend::emulator ? "CPU emulator: not a GPU time"
                                                            : gpu::device_info().name};
}

Workload echo(Way way) {
  const std::vector request(8, std::byte{42});
  const auto call = through_server(way, [request](auto& server) { return server.echo(request); });
  require(call() == request, "the request comes back unchanged");
  return {.loop = repeat(call), .error = 0, .label = "transport alone: no device"};
}

void add_server_rows(Registry& registry) {
  for (const Way way : {Way::process_per_call, Way::persistent}) {
    registry.add({.name = row_name("echo", way), .clock = Clock::wall, .prepare = [way] {
                    return echo(way);
                  }});
  }
  const Way ways[] = {Way::process_per_call, Way::persistent, Way::in_process};
  std::vector<std::string> names;
  for (const Way way : ways) names.push_back(row_name("gemm_f16", way));
  // Only a run that wants the device starts its runtime.
  if (std::ranges::none_of(names, [&](const auto& name) { return registry.selects(name); })) return;
  if (const auto reason = gpu::unavailable_reason()) {
    return registry.unavailable("kernel_server/gemm_f16", *reason, names);
  }
  registry.add_context("kernel_server_device", gpu::device_info().name);
  for (const Way way : ways) {
    registry.add({.name = row_name("gemm_f16", way), .clock = Clock::wall, .prepare = [way] {
                    return gemm(way);
                  }});
  }
}

void summarize(std::span<const Result> results, std::ostream& out) {
  const Result* fresh = find_result(results, row_name("echo", Way::process_per_call));
  const Result* kept = find_result(results, row_name("echo", Way::persistent));
  if (!fresh || !kept) return;
  const double gain = fresh->median_ns / kept->median_ns;
  out << fmt::format(
      "\nTransport alone: a persistent worker is {:.1f} times as fast as a process per call.\n",
      gain);
}

const Registration kKernelServer{
    {.name = "kernel_server", .add_rows = add_server_rows, .summarize = summarize}};

}  // namespace
}  // namespace qkern::bench
