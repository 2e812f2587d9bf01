#include "compare/program.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <fstream>
#include <sstream>
#include <utility>

#include "harness/resident.hpp"
#include "runs/input_text.hpp"
#include "support/filter.hpp"

namespace qkern::compare {
namespace {

namespace fs = std::filesystem;

// Bare seconds are the one spelling that every version of Google Benchmark accepts.
constexpr const char* kResidentMinTime = "--benchmark_min_time=0.0001";
constexpr const char* kLaunchMinTime = "--benchmark_min_time=0.001";
constexpr const char* kReportFile = "run.json";
constexpr const char* kMatchNothing = "^$";
constexpr const char* kListTests = "--benchmark_list_tests=true";
constexpr std::size_t kListingLimit = std::size_t{16} << 20;

// Google Benchmark stops early once enough real time has passed, so a reading that was preempted at
// its start is of one cold iteration, and even its CPU time is far off. It is taken again.
constexpr double kPreemptedRealOverCpu = 10;
constexpr int kMostRetakes = 2;

std::string pattern_for(const std::string& name) {
  std::string pattern = "^";
  for (const char c : name) {
    if (std::string_view(".[\\()*+?{|^$").find(c) != std::string_view::npos) pattern += '\\';
    pattern += c;
  }
  return pattern + '$';
}

std::string pattern_for_all(const std::vector<std::string>& names) {
  std::string pattern;
  for (const std::string& name : names) pattern += (pattern.empty() ? "" : "|") + pattern_for(name);
  return pattern;
}

// Starting one as a program ends in a segmentation fault, or in a refusal that names no cause.
bool is_shared_library(const fs::path& path) {
  Elf64_Ehdr header{};
  if (is_regular_file(path))
    std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(&header), sizeof header);
  return std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_type == ET_DYN &&
         (header.e_entry == 0 || path.extension() == ".so");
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

std::vector<Reading> Subject::measure_together(const std::vector<std::string>& names) {
  std::vector<Reading> readings;
  readings.reserve(names.size());
  for (const std::string& name : names) readings.push_back(measure(name, kAnyCpu));
  return readings;
}

Program::Program(const std::string& path, ProgramOptions options)
    : path_(path), options_(std::move(options)) {
  // On a command line, a bare name usually means a file in the current folder.
  if (path.find('/') == std::string::npos && fs::is_regular_file(path)) path_ = "./" + path;
  if (is_shared_library(path)) {
    throw InputError(
        path,
        "a shared library, not a program. To compare two builds of a plug-in, use --binaries "
        "qkern-bench qkern-bench --old-arg=--kernel=OLD.so --new-arg=--kernel=NEW.so");
  }
  if (!process::find_program(path_)) {
    throw InputError(path, fs::exists(path) ? "not an executable program" : "no such program");
  }
  const std::string given =
      std::exchange(options_.filter, bench::allowing_clock_suffixes(options_.filter));
  names_ = list(options_.filter);
  if (names_.empty()) {
    throw InputError(path_, given.empty() ? "lists no benchmarks. Is it a Google Benchmark program?"
                                          : "no benchmark matches --filter '" + given + "'");
  }
  resident_ = offers_residence();
}

// An older qkern-bench has fewer rows by default, and a row that only one side runs is not guarded.
void Program::adopt_rows_of(const Program& other) {
  constexpr std::size_t kMostNames = 150;  // that a filter has room for
  if (!resident_ || !options_.filter.empty() ||
      names_.size() + other.names_.size() > 2 * kMostNames)
    return;
  std::vector<std::string> wanted = names_;
  std::ranges::copy_if(other.names_, std::back_inserter(wanted), [&](const std::string& name) {
    return std::ranges::count(names_, name) == 0;
  });
  if (wanted.size() == names_.size() || wanted.size() > kMostNames) return;
  options_.filter = pattern_for_all(wanted);
  names_ = list(options_.filter);
}

process::Command Program::command(const std::string& filter, std::vector<std::string> flags,
                                  bool resident) const {
  // The user's come first, so that they cannot overrule how a reading is taken.
  flags.insert(flags.begin(), options_.arguments.begin(), options_.arguments.end());
  flags.insert(flags.begin(), path_);
  if (!filter.empty()) flags.push_back("--benchmark_filter=" + filter);
  std::string variable = bench::kResidentVariable;
  if (resident) variable += fmt::format("={}", bench::kResidentVersion);
  // Google Benchmark also reads its flags from the environment.
  std::vector<std::string> environment{
      variable,           "BENCHMARK_OUT",        "BENCHMARK_REPETITIONS",
      "BENCHMARK_FORMAT", "BENCHMARK_LIST_TESTS", "BENCHMARK_MIN_WARMUP_TIME",
      "BENCHMARK_DRY_RUN"};
  if (!options_.read_order->empty())
    environment.push_back("QKERN_READ_ORDER=" + *options_.read_order);
  return {.arguments = std::move(flags),
          .environment = std::move(environment),
          .output_limit = kListingLimit};
}

std::vector<std::string> Program::list(const std::string& filter) {
  const auto run_listing = [&](const std::string& pattern) {
    return process::run(command(pattern, {kListTests}, true), options_.timeout);
  };
  const process::Result listing = run_listing(filter);
  if (!listing.ok()) {
    throw InputError(path_, "cannot list its benchmarks: " + describe_failure(listing));
  }
  if (listing.out_cut) {
    throw InputError(path_, fmt::format("its list of benchmarks is over the limit of {} MiB",
                                        kListingLimit >> 20));
  }
  // What it prints even when nothing matches is a log line, not a name.
  std::set<std::string> log;
  for (std::string& line : lines_of(run_listing(kMatchNothing).out)) log.insert(std::move(line));
  std::set<std::string> seen;
  std::vector<std::string> names;
  for (const std::string& name : lines_of(listing.out)) {
    if (log.contains(name)) continue;
    if (seen.insert(name).second) {
      names.push_back(name);
    } else {
      repeated_names_.insert(name);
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

void Program::ask(const std::string& pattern, int cpu, Length length) {
  std::unique_ptr<process::Child>& child = children_.at(static_cast<std::size_t>(length));
  std::vector<std::string> flags;
  if (length == Length::brief) flags.emplace_back(resident_ ? kResidentMinTime : kLaunchMinTime);
  if (!resident_) {
    const fs::path report = scratch_.path() / kReportFile;
    fs::remove(report);
    flags.insert(flags.end(),
                 {"--benchmark_out=" + report.string(), "--benchmark_out_format=json"});
    process::Command launch = command(pattern, flags, false);
    if (length == Length::plain) launch.cpu = cpu;
    child = std::make_unique<process::Child>(launch);
    return;
  }
  if (!child) {
    child = std::make_unique<process::Child>(command(options_.filter, flags, true));
    // Without it the program has ended, as await() will find.
    if (child->receive_line(options_.timeout) != greeting()) return;
  }
  child->send_line(fmt::format("run {} {}", cpu, pattern));
}

Program::Reply Program::await(Length length) {
  std::unique_ptr<process::Child>& child = children_.at(static_cast<std::size_t>(length));
  if (resident_) {
    if (const std::optional<std::string> line = child->receive_line(options_.timeout)) {
      return {*line, line->starts_with("threaded"), line->starts_with("serial")};
    }
  }
  const process::Result result =
      std::exchange(child, nullptr)->finish(resident_ ? process::Seconds(1) : options_.timeout);
  if (resident_ || !result.ok()) throw InputError(describe_failure(result));
  return {.report = read_file(scratch_.path() / kReportFile), .only_computed = !result.ever_waited};
}

void Program::begin_plain(const std::string& name, int cpu) {
  ask(pattern_for(name), cpu, Length::plain);
  is_asked_ = true;
}

std::vector<Reading> Program::readings_of(Reply reply) {
  Run run = parse_run(std::move(reply.report), "the program's report", options_.time);
  context_ = std::move(run.context);
  if (const auto order = context_.find("read_order");
      order != context_.end() && options_.read_order->empty()) {
    *options_.read_order = order->second;
  }
  std::vector<Reading> readings;
  for (Row& row : run.rows) {
    Reading& reading = readings.emplace_back();
    reading.threaded = reply.threaded;
    // A thread that never blocked lost real time only to other processes, which is pure noise.
    if (reply.only_computed && !has_own_clock(row.name)) {
      const double cpu_ns = row.cpu_ns.value_or(row.time_ns);
      reading.preempted = row.time_ns > kPreemptedRealOverCpu * cpu_ns;
      reading.is_cpu_time = true;
      row.time_ns = cpu_ns;
      row.threads = 1;
    }
    reading.row = std::move(row);
  }
  return readings;
}

Reading Program::measure(const std::string& name, int cpu, Length length) {
  Reading reading = measure_once(name, cpu, length);
  for (int retake = 0; reading.preempted && retake < kMostRetakes; ++retake) {
    reading = measure_once(name, cpu, length);
  }
  return reading;
}

Reading Program::measure_once(const std::string& name, int cpu, Length length) {
  Reading reading;
  try {
    const auto start = std::chrono::steady_clock::now();
    if (!std::exchange(is_asked_, false)) ask(pattern_for(name), cpu, length);
    Reply reply = await(length);
    const process::Seconds taken = std::chrono::steady_clock::now() - start;
    reading = readings_of(std::move(reply)).front();
    // The wait includes setting up, and a benchmark's own clock may report any time.
    reading.timing = std::min(taken, process::Seconds(reading.row.timed_ns * 1e-9));
    if (reading.row.measured() && repeated_names_.contains(name)) reading.row = ambiguous_row(name);
  } catch (const InputError& error) {
    reading.row.state = Row::State::failed;
    reading.row.message = error.what();
  }
  reading.row.name = name;
  return reading;
}

std::vector<Reading> Program::measure_together(const std::vector<std::string>& names) {
  try {
    ask(pattern_for_all(names), kAnyCpu, Length::brief);
    const std::vector<Reading> taken = readings_of(await(Length::brief));
    std::vector<Reading> readings;
    for (const std::string& name : names) {
      const auto found = std::ranges::find_if(taken, [&](const Reading& reading) {
        return reading.row.name == name && !reading.preempted;
      });
      readings.push_back(found != taken.end() ? *found : measure(name, kAnyCpu));
    }
    return readings;
  } catch (const InputError&) {
    return Subject::measure_together(names);  // so that only the row that crashes or hangs fails
  }
}

}  // namespace qkern::compare
