#include "harness/runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <stdexcept>

#include "harness/catalog.hpp"
#include "harness/host.hpp"
#include "support/progress.hpp"

namespace qkern::bench {
namespace {

using benchmark::Counter;

std::size_t bytes_held_by(const Row& row) {
  return std::max<std::size_t>(row.held_bytes, row.work.bytes);
}

Counter per_second(double each_iteration) {
  return {each_iteration, Counter::kIsIterationInvariantRate};
}

void add_perf_counters(const PerfCounters::Reading& before, const PerfCounters::Reading& after,
                       benchmark::State& state) {
  const double cycles = after.cycles - before.cycles;
  const double instructions = after.instructions - before.instructions;
  if (cycles <= 0 || instructions <= 0) return;
  state.counters["cycles"] = {cycles, Counter::kAvgIterations};
  state.counters["instructions"] = {instructions, Counter::kAvgIterations};
  state.counters["instructions_per_cycle"] = instructions / cycles;
}

}  // namespace

Runner::Runner(Settings settings) : settings_(settings), memory_budget_(available_memory() / 4) {}

void Runner::enroll(const Row& row) {
  Entry& entry = entries_[reported_name(row)];
  if (entry.row != nullptr) throw std::logic_error("two rows are named " + row.name);
  entry.row = &row;
  auto* registered = benchmark::RegisterBenchmark(
      row.name.c_str(), [this, &entry](benchmark::State& state) { run(entry, state); });
  if (row.clock == Clock::wall) registered->UseRealTime();
  if (row.clock == Clock::manual) registered->UseManualTime();
}

void Runner::finish(const std::string& reported_name) {
  const auto found = entries_.find(reported_name);
  if (found == entries_.end()) return;
  Entry& entry = found->second;
  if (settings_.log != nullptr && entry.floor_ns) {
    settings_.log->floor(reported_name, *entry.floor_ns, !entry.under_floor);
  }
  entry.workload.reset();
}

void Runner::run(Entry& entry, benchmark::State& state) {
  if (!entry.failure) {
    try {
      entry.last_use = ++uses_;
      show_progress("Timing " + entry.row->name);
      if (!entry.workload) prepare(entry);
      time(entry, state);
      return;
    } catch (const std::exception& error) {
      entry.failure = error.what();
      entry.workload.reset();
    }
  }
  state.counters.clear();
  state.SkipWithError(entry.failure->c_str());
}

void Runner::prepare(Entry& entry) {
  const Row& row = *entry.row;
  make_room(bytes_held_by(row));
  try {
    entry.workload = row.prepare();
  } catch (const std::exception& error) {
    if (settings_.log != nullptr) settings_.log->invalid(reported_name(row), error.what());
    throw;
  }
  if (settings_.log != nullptr) settings_.log->valid(reported_name(row), entry.workload->error);
  if (!settings_.floors || !row.floor) return;
  entry.floor_ns = entry.workload->floor_ns;
  if (!entry.floor_ns) entry.floor_ns = row.floor(Ceilings::remembered);
}

void Runner::make_room(std::size_t bytes) {
  while (true) {
    std::size_t held = 0;
    Entry* oldest = nullptr;
    for (auto& [name, entry] : entries_) {
      if (!entry.workload) continue;
      held += bytes_held_by(*entry.row);
      if (oldest == nullptr || entry.last_use < oldest->last_use) oldest = &entry;
    }
    if (oldest == nullptr || held + bytes <= memory_budget_) return;
    oldest->workload.reset();
  }
}

void Runner::time(Entry& entry, benchmark::State& state) const {
  const Workload& workload = *entry.workload;
  if (workload.settle) workload.settle();
  const PerfCounters* hardware = settings_.counters;
  const auto before = hardware != nullptr ? hardware->read() : PerfCounters::Reading{};
  const Seconds taken = workload.loop(state);
  if (hardware != nullptr) add_perf_counters(before, hardware->read(), state);
  if (workload.check_afterwards) workload.check_afterwards();

  if (entry.floor_ns) {
    apply_floor(entry, taken.count() * 1e9 / static_cast<double>(state.max_iterations));
    state.counters["floor_ns"] = *entry.floor_ns;
    state.counters["roofline"] = per_second(*entry.floor_ns * 1e-9);
  }
  const auto [operations, bytes] = entry.row->work;
  if (operations != 0) {
    state.counters["items_per_second"] = per_second(static_cast<double>(operations));
  }
  if (bytes != 0) state.counters["bytes_per_second"] = per_second(static_cast<double>(bytes));
  if (workload.error) state.counters["error"] = *workload.error;
  for (const auto& [name, value] : workload.counters) state.counters[name] = value;
  if (!workload.label.empty()) state.SetLabel(workload.label);
}

void Runner::apply_floor(Entry& entry, double iteration_ns) {
  if (iteration_ns >= *entry.floor_ns / 2) return;
  // A ceiling that was measured in a busy moment is too low, and its floor too high.
  entry.floor_ns = entry.row->floor(Ceilings::measured_again);
  if (iteration_ns >= *entry.floor_ns / 2) return;
  entry.under_floor = true;
  throw std::runtime_error(
      fmt::format("{:.1f} ns is under half the floor of {:.1f} ns: the work was optimised away or "
                  "miscounted",
                  iteration_ns, *entry.floor_ns));
}

}  // namespace qkern::bench
