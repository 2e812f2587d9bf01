// Linked with qkern-bench's objects, this makes the row PLANTED_ROW compute for PLANTED_PERCENT
// longer inside its timed region. The linker's --wrap routes two calls through here, so the
// shipped program carries no hook.
#include <benchmark/benchmark.h>

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <utility>

#include "harness/group.hpp"

int real_main(int argc, char** argv) asm("__real_main");
int planted_main(int argc, char** argv) asm("__wrap_main");
void real_stop(benchmark::State* state) asm("__real__ZN9benchmark5State17FinishKeepRunningEv");
void planted_stop(benchmark::State* state) asm("__wrap__ZN9benchmark5State17FinishKeepRunningEv");

namespace {

namespace bench = qkern::bench;
using Clock = std::chrono::steady_clock;

double extra_fraction = 0;
std::optional<Clock::time_point> planted_row_start;

class PlantingRegistry final : public bench::Registry {
 public:
  PlantingRegistry(bench::Registry& registry, std::string row_name)
      : registry_(registry), row_name_(std::move(row_name)) {}

  void add(bench::Row row) override {
    if (row.name == row_name_) {
      row.prepare = [prepare = row.prepare] {
        bench::Workload workload = prepare();
        workload.loop = [loop = workload.loop](benchmark::State& state) {
          planted_row_start = Clock::now();
          return loop(state);
        };
        return workload;
      };
    }
    registry_.add(std::move(row));
  }
  void add_context(const std::string& key, const std::string& value) override {
    registry_.add_context(key, value);
  }
  void unavailable(const std::string& what, const std::string& reason,
                   const std::vector<std::string>& row_names) override {
    registry_.unavailable(what, reason, row_names);
  }
  bool selects(const std::string& row_name) const override { return registry_.selects(row_name); }

 private:
  bench::Registry& registry_;
  std::string row_name_;
};

}  // namespace

// Runs after the row's last iteration and before its timers stop.
void planted_stop(benchmark::State* state) {
  if (const std::optional<Clock::time_point> start = std::exchange(planted_row_start, {})) {
    const Clock::time_point now = Clock::now();
    const auto end = now + (now - *start) * extra_fraction;
    for (std::uint64_t x = 1; Clock::now() < end; x = x * 6364136223846793005U + 1) {
      benchmark::DoNotOptimize(x);
    }
  }
  real_stop(state);
}

int planted_main(int argc, char** argv) {
  const char* row_name = std::getenv("PLANTED_ROW");
  const char* percent = std::getenv("PLANTED_PERCENT");
  if (row_name == nullptr || percent == nullptr) {
    std::cerr << "set PLANTED_ROW and PLANTED_PERCENT\n";
    return 2;
  }
  extra_fraction = std::strtod(percent, nullptr) / 100;
  for (bench::Group& group : const_cast<std::vector<bench::Group>&>(bench::registered_groups())) {
    group.add_rows = [add_rows = group.add_rows, row_name](bench::Registry& registry) {
      PlantingRegistry planting(registry, row_name);
      if (add_rows) add_rows(planting);
    };
  }
  return real_main(argc, argv);
}
