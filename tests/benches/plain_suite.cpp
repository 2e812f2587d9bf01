// An ordinary Google Benchmark suite, which gets its main from qkern::bench_main.
#include <benchmark/benchmark.h>

#include <clocale>
#include <cstdlib>
#include <limits>
#include <locale>
#include <sstream>
#include <string_view>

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

struct GermanNumbers : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  char do_thousands_sep() const override { return '.'; }
  std::string do_grouping() const override { return "\3"; }
};

void writes_a_number(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) benchmark::ClobberMemory();
  std::ostringstream label;
  label << 1234.5;
  state.SetLabel(label.str());
  state.counters["half"] = 0.5;
}

// Google Benchmark 1.7 cannot skip a row without an error.
template <class State>
void register_skipped_row() {
  if constexpr (requires(State state) { state.SkipWithMessage(""); }) {
    benchmark::RegisterBenchmark("skips", [](State& state) { state.SkipWithMessage("not here"); });
  }
}

bool add_quirk(const char* name) {
  const std::string_view quirk = name != nullptr ? name : "";
  if (quirk == "skip") register_skipped_row<benchmark::State>();
  if (quirk == "locale") {
    std::locale::global(std::locale(std::locale::classic(), new GermanNumbers));
    std::setlocale(LC_ALL, "");
    for (const char* row : {"number/first", "number/second"}) {
      benchmark::RegisterBenchmark(row, writes_a_number)->Iterations(5000);
    }
  }
  return true;
}
[[maybe_unused]] const bool kHasQuirk = add_quirk(std::getenv("PLAIN_SUITE_QUIRK"));

}  // namespace
