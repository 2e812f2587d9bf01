// Rows that go wrong on purpose, or that report on the harness running them.
#include <csignal>
#include <filesystem>
#include <memory>
#include <string>

#include <qkern/qgemm.hpp>

#include "harness/group.hpp"
#include "workloads/core_workloads.hpp"

namespace qkern::bench {
namespace {

// At k = 256 every row of the ramp input is the same, so only random data shows this mistake.
void reuses_first_row(std::size_t m, std::size_t n, std::size_t k, std::span<const std::int8_t> a,
                      float a_scale, std::span<const std::int8_t> b,
                      std::span<const float> b_scales, std::span<const std::int32_t> bias,
                      std::span<std::int32_t> out) {
  for (std::size_t row = 0; row < m; ++row) {
    qgemm_i8(1, n, k, a.first(k), a_scale, b, b_scales, bias, out.subspan(row * n, n));
  }
}

Workload idle() {
  return {.loop = repeat([] {})};
}

// Says how many workloads were built before it, and how many of those are still alive.
Workload census() {
  static const auto token = std::make_shared<int>();
  static double built = 0;
  const auto alive = static_cast<double>(token.use_count() - 1);
  return {.loop = repeat([held = token] {}),
          .counters = {{"built_before", built++}, {"alive_before", alive}}};
}

Row killed_by(const std::string& name, int signal) {
  return {.name = name, .prepare = [signal] {
            std::signal(signal, SIG_DFL);  // A background job inherits SIGINT as ignored.
            return Workload{.loop = repeat([signal] { std::raise(signal); })};
          }};
}

void add_rows(Registry& registry) {
  constexpr Shape kShape{4, 8, 256};
  registry.add(int8_product_row("trial/right", kShape, simd_product));
  registry.add(int8_product_row("trial/wrong", kShape, reuses_first_row));
  registry.add({.name = "trial/optimised_away",
                .floor = roofline({.operations = std::uint64_t{1} << 50}, Multiplier::f32),
                .prepare = idle});
  registry.add(
      {.name = "trial/busy_moment",
       .floor = [](Ceilings ceilings) { return ceilings == Ceilings::remembered ? 1e12 : 0; },
       .prepare = idle});
  registry.add({.name = "trial/self_timed", .clock = Clock::manual, .prepare = [] {
                  return Workload{.loop = repeat_self_timed([] { return Seconds(0.25); })};
                }});
  registry.add({.name = "trial/removes_folder", .prepare = [] {
                  std::filesystem::remove("doomed");
                  return Workload{.loop = repeat([] { return 0; })};
                }});
  for (const std::string name : {"alone/a", "alone/b"}) {
    registry.add({.name = "trial/" + name, .prepare = census});
  }
  for (const std::string name : {"contest/1a", "contest/2a", "contest/1b", "contest/2b"}) {
    registry.add({.name = "trial/" + name, .contest = name.substr(0, 9), .prepare = census});
  }
  registry.add(killed_by("trial/interrupted", SIGINT));
  registry.add(killed_by("trial/killed", SIGKILL));
  registry.unavailable("trial/device", "there is none", {"trial/device/copy"});
  registry.unavailable("trial/peer", "it was not built");
  registry.add_context("commit", "abc1234");
}

const Registration kTrial{{.name = "trial", .add_rows = add_rows}};

}  // namespace
}  // namespace qkern::bench
