#include "compare/program.hpp"

#include <fmt/format.h>

#include <set>
#include <sstream>
#include <utility>

#include "harness/resident.hpp"
#include "runs/input_text.hpp"

namespace qkern::compare {
namespace {

namespace fs = std::filesystem;

// Bare seconds are the one spelling that every version of Google Benchmark accepts.
constexpr const char* kResidentMinTime = "--benchmark_min_time=0.0001";
constexpr const char* kLaunchMinTime = "--benchmark_min_time=0.003";
constexpr const char* kMatchNothing = "^$";
constexpr const char* kListTests = "--benchmark_list_tests=true";

std::string pattern_for(const std::string& name) {
  std::string pattern = "^";
  for (const char c : name) {
    if (std::string_view(".[\\()*+?{|^$").find(c) != std::string_view::npos) pattern += '\\';
    pattern += c;
  }
  return pattern + '$';
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    if (!line.empty()) lines.push_back(line);
  }
  return lines;
}

std::string describe_failure(const process::Result& result) {
  const std::vector<std::string> errors = lines_of(result.err);
  const bool timed_out = result.end == process::Result::End::timed_out;
  return "the program " + result.describe() +
         (timed_out        ? " (see --timeout)"
          : errors.empty() ? ""
                           : " after: " + errors.back().substr(0, 200));
}

std::string greeting() {
  return fmt::format("{} {}", bench::kResidentGreeting, bench::kResidentVersion);
}

}  // namespace

Program::Program(const std::string& path, ProgramOptions options)
    : path_(path), options_(std::move(options)) {
  // On a command line, a bare name usually means a file in the current folder.
  if (path.find('/') == std::string::npos && fs::is_regular_file(path)) path_ = "./" + path;
  if (!process::find_program(path_)) {
    throw InputError(path, fs::exists(path) ? "not an executable program" : "no such program");
  }
  names_ = list();
  resident_ = offers_residence();
}

process::Command Program::command(const std::string& filter, std::vector<std::string> flags,
                                  bool resident) const {
  flags.insert(flags.begin(), path_);
  if (!filter.empty()) flags.push_back("--benchmark_filter=" + filter);
  std::string variable = bench::kResidentVariable;
  if (resident) variable += fmt::format("={}", bench::kResidentVersion);
  // Google Benchmark also reads its flags from the environment.
  return {
      .arguments = std::move(flags),
      .environment = {variable, "BENCHMARK_OUT", "BENCHMARK_REPETITIONS", "BENCHMARK_FORMAT",
                      "BENCHMARK_LIST_TESTS", "BENCHMARK_MIN_WARMUP_TIME", "BENCHMARK_DRY_RUN"}};
}

std::vector<std::string> Program::list() const {
  const auto run_listing = [&](const std::string& filter) {
    return process::run(command(filter, {kListTests}, true), options_.timeout);
  };
  const process::Result listing = run_listing(options_.filter);
  if (!listing.ok()) {
    throw InputError(path_, "cannot list its benchmarks: " + describe_failure(listing));
  }
  // What it prints even when nothing matches is a log line, not a name.
  const std::vector<std::string> log = lines_of(run_listing(kMatchNothing).out);
  std::vector<std::string> names = lines_of(listing.out);
  for (const std::string& line : log) std::erase(names, line);

  if (names.empty()) {
    throw InputError(path_, options_.filter.empty()
                                ? "lists no benchmarks. Is it a Google Benchmark program?"
                                : "no benchmark matches --filter '" + options_.filter + "'");
  }
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!seen.insert(name).second) {
      throw InputError(path_, "ambiguous: two benchmarks are named '" + name + "'");
    }
  }
  return names;
}

// An ordinary program ignores the invitation, matches nothing and exits. One that answers with a
// version unknown here is measured as an ordinary one.
bool Program::offers_residence() const {
  return process::Child(command(kMatchNothing, {}, true)).receive_line(options_.timeout) ==
         greeting();
}

std::string Program::ask_resident(const std::string& pattern, int cpu) {
  bool ready = child_ != nullptr;
  if (!ready) {
    child_ = std::make_unique<process::Child>(command(options_.filter, {kResidentMinTime}, true));
    ready = child_->receive_line(options_.timeout) == greeting();
  }
  if (ready) {
    child_->send_line(fmt::format("run {} {}", cpu, pattern));
    if (std::optional<std::string> reply = child_->receive_line(options_.timeout)) return *reply;
  }
  throw InputError(describe_failure(std::exchange(child_, nullptr)->finish(process::Seconds(1))));
}

std::string Program::launch_once(const std::string& pattern) const {
  const fs::path report = scratch_.path() / "run.json";
  fs::remove(report);
  const process::Result result = process::run(
      command(pattern,
              {kLaunchMinTime, "--benchmark_out=" + report.string(), "--benchmark_out_format=json"},
              false),
      options_.timeout);
  if (!result.ok()) throw InputError(describe_failure(result));
  return read_file(report);
}

Reading Program::measure(const std::string& name, int cpu) {
  Reading reading;
  try {
    const std::string pattern = pattern_for(name);
    std::string reply = resident_ ? ask_resident(pattern, cpu) : launch_once(pattern);
    reading.threaded = reply.starts_with("threaded");
    // A thread that never blocked lost real time only to other processes, which is pure noise.
    const bool only_computed = reply.starts_with("serial") && !has_own_clock(name);
    Run run = parse_run(std::move(reply), "the program's report",
                        only_computed ? TimeKind::cpu : options_.time);
    context_ = std::move(run.context);
    reading.row = std::move(run.rows.front());
  } catch (const InputError& error) {
    reading.row.state = Row::State::failed;
    reading.row.message = error.what();
  }
  reading.row.name = name;
  return reading;
}

}  // namespace qkern::compare
