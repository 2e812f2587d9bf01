// Benchmarks that report scripted times, so that tests of whole comparisons do not depend on the
// machine. SCRIPTED_ROWS lists them as name=action, where an action is a time in milliseconds,
// the same after "first:" or "every10:" for a cost that is uneven, "error", "crash", "hang",
// "sleep" or "min_time". A hanging row first writes its process id to SCRIPTED_PID_FILE.
// SCRIPTED_READ_ORDER goes into the context, as if it had been measured.
#include <benchmark/benchmark.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <sstream>
#include <string>

namespace {

void perform(benchmark::State& state, const std::string& action) {
  if (action == "crash") std::raise(SIGKILL);
  if (action == "error") state.SkipWithError("wrong answer");
  if (action == "hang") {
    if (const char* file = std::getenv("SCRIPTED_PID_FILE"))
      std::ofstream(file) << getpid() << '\n';
    sleep(600);
  }
  const double given = std::atof(action.c_str() + (action.find(':') + 1));
  long calls = 0;
  for ([[maybe_unused]] auto iteration : state) {
    double milliseconds = given;
    if (action.starts_with("first:")) milliseconds += ++calls == 1 ? 20 : 0;
    if (action.starts_with("every10:")) milliseconds = 1 + (++calls % 10 == 0 ? given : 0);
    state.SetIterationTime(milliseconds * 1e-3);
  }
}

void doze(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) usleep(20'000);
}

bool register_rows() {
  std::cout << "a log line that is no benchmark\n";
  if (const char* order = std::getenv("SCRIPTED_READ_ORDER"))
    benchmark::AddCustomContext("read_order", order);
  const char* script = std::getenv("SCRIPTED_ROWS");
  std::istringstream rows(script != nullptr ? script : "");
  for (std::string name, action; std::getline(rows >> std::ws, name, '=') && rows >> action;) {
    if (action == "sleep") {
      benchmark::RegisterBenchmark(name.c_str(), doze)->Iterations(1);
    } else if (action == "min_time") {
      benchmark::RegisterBenchmark(name.c_str(), doze)->MinTime(0.3)->UseRealTime();
    } else {
      benchmark::RegisterBenchmark(name.c_str(), perform, action)->UseManualTime();
    }
  }
  return true;
}

[[maybe_unused]] const bool kRegistered = register_rows();

}  // namespace
