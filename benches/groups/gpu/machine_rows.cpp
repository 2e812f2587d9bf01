// The device's ceilings, and the cost of transfers and allocations.
#include <fmt/format.h>

#include <algorithm>

#include "groups/gpu/device_row.hpp"
#include "groups/gpu/probes.hpp"
#include "workloads/data.hpp"
#include "workloads/verify.hpp"

namespace qkern::bench {
namespace {

DeviceWork multiply_flat_out(DeviceUnit unit) {
  constexpr std::size_t kThreadsPerUnit = 2048;
  const unsigned rounds = is_emulated() ? kProbeUnroll : 8192;
  const auto counts = std::make_shared<gpu::DeviceBuffer<float>>(kThreadsPerUnit *
                                                                 gpu::device_info().compute_units);
  const auto queue = [=] { probe_compute(unit, rounds, *counts, on_row_stream()); };
  queue();
  const unsigned per_thread = rounds * kProbeChains * multiply_adds_of(unit);
  require_equal(counts->to_host(on_row_stream()),
                std::vector(counts->size(), static_cast<float>(per_thread)),
                "the multiply-adds that each thread did");
  // Hopper's int8 rate is that of wgmma, which the kernels do not use.
  const bool is_mma =
      unit == DeviceUnit::int8_mfma && gpu::device_info().architecture.starts_with("sm_");
  return {.queue = queue,
          .label = is_mma ? "mma.sync: qkern's limit, and from Hopper on not the card's" : "",
          .operations = std::uint64_t{2} * per_thread * counts->size()};
}

enum class Route { upload, download, copy };

struct Transfer {
  Transfer(Route way, std::size_t bytes)
      : route(way),
        host(random_int8(bytes, 1)),
        device(host),
        host_copy(bytes),
        device_copy(bytes) {}

  void operator()() {
    if (route == Route::upload) gpu::upload(host, device_copy.span(), on_row_stream());
    if (route == Route::download) gpu::download(device.span(), host_copy, on_row_stream());
    if (route == Route::copy) gpu::copy(device, device_copy.span(), on_row_stream());
  }

  double check() {
    if (route != Route::download) gpu::download(device_copy.span(), host_copy);
    require(host_copy == host, "the copy equals the original");
    return 0;
  }

  Route route;
  Buffer<std::int8_t> host;
  gpu::DeviceBuffer<std::int8_t> device;
  Buffer<std::int8_t> host_copy;
  gpu::DeviceBuffer<std::int8_t> device_copy;
};

DeviceWork create_arena(std::size_t bytes) {
  std::vector<std::int8_t> contents(bytes, 1);
  gpu::WeightArena arena(bytes);
  gpu::download(arena.alloc_i8(bytes).value_or(gpu::DeviceSpan<std::int8_t>()), contents);
  require(std::ranges::count(contents, 0) == std::ssize(contents), "a new arena is zero");
  return {.queue = [bytes] { const gpu::WeightArena created(bytes); }, .from_graph = false};
}

void add_ceilings(DeviceRows& rows) {
  const auto add = [&](const char* name, DeviceUnit unit, Needs needs) {
    rows.push_back({.name = fmt::format("ceiling/{}", name), .needs = needs, .prepare = [unit] {
                      return multiply_flat_out(unit);
                    }});
  };
  add("f32_fma", DeviceUnit::f32_fma, Needs::nothing);
  add("int8_dot", DeviceUnit::int8_dot, Needs::nothing);
  add("int8_mfma", DeviceUnit::int8_mfma, Needs::matrix_cores);
  add("f16_mfma", DeviceUnit::f16_mfma, Needs::half_matrix_cores);
  rows.push_back({.name = "ceiling/read", .work = {.bytes = uncached_bytes()}, .prepare = [] {
                    return read_memory(uncached_bytes());
                  }});
  rows.push_back({.name = "ceiling/launch", .prepare = [] {
                    DeviceWork work = read_memory(16);
                    work.from_graph = false;
                    return work;
                  }});
  rows.push_back({.name = "ceiling/graph_launch", .prepare = [] { return read_memory(16); }});
}

}  // namespace

DeviceWork read_memory(std::size_t bytes) {
  struct Read {
    explicit Read(const std::vector<std::uint32_t>& values)
        : words(values), largest(std::vector<std::uint32_t>{0}) {}

    void operator()() { probe_read(words, largest, on_row_stream()); }

    [[nodiscard]] double check() const {
      require(largest.to_host()[0] == words.size(), "the probe reads to the end");
      return 0;
    }

    gpu::DeviceBuffer<std::uint32_t> words;
    gpu::DeviceBuffer<std::uint32_t> largest;
  };
  std::vector<std::uint32_t> ascending(bytes / 4);
  std::uint32_t next = 0;
  for (std::uint32_t& word : ascending) word = ++next;
  return verified(std::make_shared<Read>(ascending));
}

void add_machine_rows(DeviceRows& rows) {
  add_ceilings(rows);
  for (const auto& [name, route] :
       {std::pair{"upload", Route::upload}, {"download", Route::download}, {"copy", Route::copy}}) {
    for (const std::size_t kilobytes : {16U, 1024U, 65536U}) {
      rows.push_back({.name = fmt::format("transfer/{}/{}KB", name, kilobytes),
                      .work = {.bytes = kilobytes << 10},
                      .prepare = [way = route, kilobytes] {
                        DeviceWork work = prepare_job<Transfer>(way, kilobytes << 10)();
                        work.from_graph = way == Route::copy;
                        return work;
                      }});
    }
  }
  for (const std::size_t kilobytes : {64U, 256U, 1024U}) {
    rows.push_back({.name = fmt::format("arena_alloc/create/{}KB", kilobytes),
                    .prepare = [kilobytes] { return create_arena(kilobytes << 10); }});
  }
}

}  // namespace qkern::bench
