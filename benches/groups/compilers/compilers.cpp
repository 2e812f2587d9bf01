// The compilers/ group: each workload as each lane compiles it, timed in one process.
#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <iostream>
#include <map>

#include "groups/compilers/lane.hpp"
#include "groups/compilers/machine_code.hpp"
#include "harness/group.hpp"
#include "support/columns.hpp"
#include "support/count.hpp"
#include "support/quantile.hpp"
#include "workloads/roofline.hpp"

namespace qkern::bench::compilers {
namespace {

struct Settings {
  std::vector<Lane> user_lanes;
  int compile_samples = 3;
  bool compile_only = false;
  bool requested = false;
} settings;

std::vector<Lane> lanes() {
  return settings.user_lanes.empty() ? default_lanes() : settings.user_lanes;
}

std::string row_name(const WorkloadInfo& workload, const Lane& lane) {
  return fmt::format("compilers/{}/{}{}/{}", workload.name, lane.name,
                     settings.compile_only ? "_compile" : "", workload.size);
}

// Lets Ctrl-C unwind `work`, which ends the compiler and removes its folder, before it takes
// effect.
template <class Work>
auto interruptible(const Work& work) {
  struct Handlers {
    std::map<int, struct sigaction> saved{{SIGINT, {}}, {SIGTERM, {}}, {SIGHUP, {}}};
    Handlers() {
      for (auto& [number, action] : saved) sigaction(number, nullptr, &action);
      process::catch_interrupts();
    }
    ~Handlers() {
      for (const auto& [number, action] : saved) sigaction(number, &action, nullptr);
      try {
        process::throw_if_interrupted();
      } catch (const process::Interrupted& interrupt) {
        std::raise(interrupt.signal);
      }
    }
  } const handlers;
  return work();
}

using LoopFinder = std::function<Instructions(Instructions code)>;

// A figure that this machine's tools cannot give is left out.
Counters describe(const Build& build, const LoopFinder& find_hot_loop) {
  std::vector<double> ms;
  for (const Seconds time : build.compile_times()) ms.push_back(1e3 * time.count());
  Counters counters{{"compile_ms", quantile(ms, 0.5)},
                    {"compile_p10_ms", quantile(ms, 0.1)},
                    {"compile_p90_ms", quantile(ms, 0.9)}};

  const std::vector<FunctionSymbol> functions = read_functions(build.library());
  if (functions.empty()) return counters;
  for (const FunctionSymbol& function : functions) {
    counters["code_bytes"] += static_cast<double>(function.bytes);
  }
  const auto code = disassemble(build.library(), functions);
  if (!code) return counters;
  counters["code_instructions"] = static_cast<double>(code->size());

  const Instructions loop = find_hot_loop(*code);
  if (!loop.empty()) counters["loop_instructions"] = static_cast<double>(loop.size());
  if (const auto prediction = predict(loop, build.folder())) {
    counters["mca_throughput"] = prediction->throughput;
    counters["mca_cycles"] = prediction->simulated;
  }
  return counters;
}

// Every lane of a workload runs on the same buffers, which go when the last of them does.
std::shared_ptr<Fixture> shared_fixture(const WorkloadInfo& workload) {
  static std::map<std::string_view, std::weak_ptr<Fixture>> fixtures;
  std::shared_ptr<Fixture> fixture = fixtures[workload.name].lock();
  if (!fixture) fixtures[workload.name] = fixture = workload.make_fixture();
  return fixture;
}

Seconds time_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::steady_clock::now() - start;
}

Workload prepare_run(const WorkloadInfo& workload, const Lane& lane) {
  const Build build(lane, workload, settings.compile_samples);
  // The library has its own copy of qkern, which --isa has not reached.
  setenv("QKERN_ISA", std::string(isa_name(default_isa())).c_str(), /*overwrite=*/1);
  const Entries entries = load(build.library());
  const std::shared_ptr<Fixture> fixture = shared_fixture(workload);
  const double error = fixture->verify(entries);

  const auto run = [fixture, entries] { fixture->run(entries); };
  const auto reset = [fixture] { fixture->reset_output(); };
  const auto reset_then_time = [=] {
    reset();
    return time_of(run);
  };
  const auto sampled_loop = [&](Instructions code) {
    return hottest_loop(code, sample_addresses(reset_then_time, load_offset(entries.workload)));
  };
  return {
      .loop = workload.kind == Kind::in_place ? repeat_self_timed(reset_then_time) : repeat(run),
      .error = error,
      .counters = describe(build, sampled_loop),
      .label = describe_lane(lane),
      .settle = reset};
}

// The row's time is the compiler's, and nothing is loaded.
Workload prepare_compile_only(const WorkloadInfo& workload, const Lane& lane) {
  const Build build(lane, workload, settings.compile_samples);
  // qkern's code holds the loops of every instruction set, and only a run shows which is used.
  const auto guessed_loop = [&](Instructions code) {
    return workload.uses_qkern() ? Instructions{} : longest_inner_loop(code);
  };
  const auto compile = [&workload, lane] {
    return interruptible([&] { return Build(lane, workload, 1).compile_times().front(); });
  };
  return {.loop = repeat_self_timed(compile),
          .counters = describe(build, guessed_loop),
          .label = describe_lane(lane)};
}

Row make_row(const WorkloadInfo& workload, const Lane& lane) {
  Row row{.name = row_name(workload, lane)};
  const auto prepare = settings.compile_only ? prepare_compile_only : prepare_run;
  row.prepare = [&workload, lane, prepare] {
    return interruptible([&] { return prepare(workload, lane); });
  };
  if (settings.compile_only || workload.kind == Kind::in_place) row.clock = Clock::manual;
  if (settings.compile_only) return row;

  // No 64-bit operation is quicker than an f32 one, so that ceiling bounds the plain loops too.
  const auto multiplier = workload.kind == Kind::qkern_int8 ? Multiplier::int8 : Multiplier::f32;
  row.work = workload.work;
  row.floor = roofline(workload.work, multiplier, {.isa = best_isa()});
  row.contest = fmt::format("compilers/{}", workload.name);
  return row;
}

// A filter meant for other rows, such as "layer_norm", must not start compilers. One that takes
// everything may: a listing uses it, and compiles nothing.
bool is_wanted(const Registry& registry, const std::string& name) {
  const bool by_group = !registry.selects(name.substr(name.find('/')));
  const bool everything = registry.selects("?");
  return settings.requested || by_group || everything;
}

void add_rows(Registry& registry) {
  std::vector<Lane> present;
  for (const Lane& lane : lanes()) {
    if (process::find_program(lane.compiler)) {
      present.push_back(lane);
      continue;
    }
    std::vector<std::string> names;
    for (const WorkloadInfo& workload : workloads()) names.push_back(row_name(workload, lane));
    std::erase_if(names, [&](const std::string& name) { return !is_wanted(registry, name); });
    registry.unavailable("compilers/" + lane.name, lane.compiler + " was not found", names);
  }
  for (const WorkloadInfo& workload : workloads()) {
    for (const Lane& lane : present) {
      if (is_wanted(registry, row_name(workload, lane))) registry.add(make_row(workload, lane));
    }
  }
}

// A workload's lines in the table. In `format`, {0} to {2} are the counters named in `keys`.
struct Figure {
  const char* title;
  const char* format;
  std::array<const char*, 3> keys;
};
constexpr std::array kFigures{
    Figure{"run us", "{0:.2f}", {"run_us"}},
    Figure{"compile ms (p10-p90)",
           "{0:.0f} ({1:.0f}-{2:.0f})",
           {"compile_ms", "compile_p10_ms", "compile_p90_ms"}},
    Figure{"code bytes", "{0:.0f}", {"code_bytes"}},
    Figure{"instructions", "{0:.0f}", {"code_instructions"}},
    Figure{"in the hot loop", "{0:.0f}", {"loop_instructions"}},
    Figure{"predicted cycles", "{0:.1f}-{1:.1f}", {"mca_throughput", "mca_cycles"}}};

std::string cell(const Result& result, const Figure& figure) {
  if (!result.failure.empty()) return &figure == kFigures.data() ? "FAILED" : "";
  Counters counters = result.counters;
  if (!settings.compile_only) counters["run_us"] = result.median_ns / 1e3;
  if (!counters.contains(figure.keys[0])) return "";
  const auto value = [&](std::size_t i) { return figure.keys[i] ? counters[figure.keys[i]] : 0; };
  return fmt::format(fmt::runtime(figure.format), value(0), value(1), value(2));
}

void summarize(std::span<const Result> results, std::ostream& out) {
  const auto find = [&](const WorkloadInfo& workload, const Lane& lane) -> const Result* {
    const auto found = std::ranges::find(results, row_name(workload, lane), &Result::name);
    return found == results.end() ? nullptr : &*found;
  };
  std::vector<Lane> shown = lanes();
  std::erase_if(shown, [&](const Lane& lane) {
    return std::ranges::none_of(workloads(), [&](const auto& each) { return find(each, lane); });
  });

  std::vector<std::vector<std::string>> table{{"Workload", ""}};
  for (const Lane& lane : shown) table[0].push_back(lane.name);
  for (const WorkloadInfo& workload : workloads()) {
    std::string name(workload.name);
    for (const Figure& figure : kFigures) {
      std::vector<std::string> cells{name, figure.title};
      for (const Lane& lane : shown) {
        const Result* result = find(workload, lane);
        cells.push_back(result == nullptr ? "" : cell(*result, figure));
      }
      if (std::all_of(cells.begin() + 2, cells.end(), std::mem_fn(&std::string::empty))) continue;
      table.push_back(std::move(cells));
      name.clear();
    }
  }
  out << '\n' << align_columns(table);
}

void add_lane(const std::string& text) {
  Lane lane = parse_lane(text);
  if (std::ranges::count(settings.user_lanes, lane.name, &Lane::name) > 0) {
    throw UsageError("--lane: two lanes are named " + lane.name);
  }
  settings.user_lanes.push_back(std::move(lane));
}

// Any of the group's flags asks for its rows.
Flag flag(const char* name, const char* value_name, const char* help,
          void (*set)(const std::string&) = nullptr) {
  const auto request = [set](const std::string& value) {
    settings.requested = true;
    if (set != nullptr) set(value);
  };
  return {name, value_name, help, request, "^compilers/"};
}

const Registration kCompilers{
    {.name = "compilers",
     .flags = {flag("--compilers", "", "Time each workload as each compiler lane builds it"),
               flag("--lane", "'[NAME=]COMPILER FLAG...'",
                    "Use this lane in place of the default ones; may be repeated", add_lane),
               flag("--compile-samples", "N", "Times to compile each workload (default 3)",
                    [](const std::string& text) {
                      settings.compile_samples =
                          static_cast<int>(parse_count("--compile-samples", text, 1000));
                    }),
               flag("--compile-only", "",
                    "Measure the compilers and their code, and run none of it",
                    [](const std::string& /*value*/) { settings.compile_only = true; })},
     .add_rows = add_rows,
     .summarize = summarize}};

}  // namespace
}  // namespace qkern::bench::compilers
