// An ordinary Google Benchmark suite, which gets its main from qkern::bench_main.
#include <benchmark/benchmark.h>

#include <limits>

namespace {

void awkward_values(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) benchmark::ClobberMemory();
  state.counters["not_a_number"] = std::numeric_limits<double>::quiet_NaN();
  state.counters["infinite"] = std::numeric_limits<double>::infinity();
  state.counters["always_zero"] = 0;
  state.SetLabel("escape \x1b[31m, stray byte \xff, quote \"");
}
BENCHMARK(awkward_values);

void gives_up(benchmark::State& state) {
  state.SkipWithError("no input");
}
BENCHMARK(gives_up);

}  // namespace
