#include "harness/command_line.hpp"

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <cstdlib>
#include <iostream>

#include "harness/classic_locale.hpp"
#include "harness/group.hpp"
#include "harness/repetition.hpp"

namespace qkern::bench {
namespace {

constexpr const char* kAboutGoogleFlags =
    "The flags of the Google Benchmark that this was built with work too. A count of iterations,\n"
    "as in --benchmark_min_time=100x, needs its release 1.8, and --benchmark_dry_run needs "
    "1.9.1.\n";

// Has no decimal point, since Google Benchmark reads it later, in the suite's own locale.
std::string spell_seconds(double seconds) {
  return fmt::format("{:.0f}e-9{}", seconds * 1e9, kMinTimeHasSuffix ? "s" : "");
}

// Accepts "0.5" and "0.5s" on every release, and "100x" on those that can count iterations.
std::string spell_min_time(const std::string& text) {
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  const std::string suffix(end);
  const bool valid = end != text.c_str() && std::isfinite(value) && value >= 0;
  if (valid && (suffix.empty() || suffix == "s")) return spell_seconds(value);
  if (valid && suffix == "x" && value >= 1) {
    if (kMinTimeHasSuffix) return text;
    throw UsageError("--benchmark_min_time=" + text +
                     ": a count of iterations needs Google Benchmark 1.8; give seconds");
  }
  throw UsageError("--benchmark_min_time: expected seconds, such as 0.1, got '" + text + "'");
}

// Google Benchmark also reads each flag from the variable of the same name in capitals.
std::string variable_of(const std::string& flag) {
  std::string name = flag.substr(2);
  for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
  return name;
}

// The flags that the harness acts on itself, or checks because Google Benchmark would exit with 0.
void add_google_flags(CLI::App& app, CommandLine& line) {
  const auto adopt = [](CLI::Option* option) {
    return option->envname(variable_of(option->get_name()))
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  };
  const auto on_value = [&](const char* name, const std::function<void(const std::string&)>& set) {
    return adopt(app.add_option_function<std::string>(name, set));
  };
  const auto on_switch = [&](const char* name, const std::function<void(bool)>& set) {
    adopt(app.add_flag_function(name, [set](std::int64_t count) { set(count > 0); }));
  };
  const CLI::IsMember formats({"console", "json", "csv"});

  adopt(app.add_option("--benchmark_filter", line.filter));
  adopt(app.add_option("--benchmark_out", line.out));
  adopt(app.add_option("--benchmark_format", line.format))->check(formats);
  adopt(app.add_option("--benchmark_out_format", line.out_format))->check(formats);
  on_switch("--benchmark_list_tests", [&line](bool on) { line.list = on; });
  on_switch("--benchmark_report_aggregates_only", [&line](bool on) {
    if (on) line.save_samples = line.show_samples = false;
  });
  on_switch("--benchmark_display_aggregates_only", [&line](bool on) {
    if (on) line.show_samples = false;
  });
  on_value("--benchmark_min_time", [&line](const std::string& text) {
    line.passed_on.push_back("--benchmark_min_time=" + spell_min_time(text));
  });
  on_value("--benchmark_time_unit", [&line](const std::string& unit) {
    line.passed_on.push_back("--benchmark_time_unit=" + unit);
  })->check(CLI::IsMember({"ns", "us", "ms", "s"}));
  on_value("--benchmark_repetitions", [&line](const std::string& count) {
    line.repetitions = std::stoi(count);
  })->check(CLI::Range(1, 1'000'000));
  on_value("--benchmark_context", [&line](const std::string& entries) {
    std::istringstream list(entries);
    for (std::string entry; std::getline(list, entry, ',');) {
      const std::size_t equals = entry.find('=');
      if (equals == std::string::npos) {
        throw UsageError("--benchmark_context: expected key=value, got '" + entry + "'");
      }
      line.context[entry.substr(0, equals)] = entry.substr(equals + 1);
    }
  });
}

void add_harness_flags(CLI::App& app, CommandLine& line) {
  app.add_option("--results-dir", line.results_dir,
                 "Save the run in this folder, named by commit, replacing nothing")
      ->type_name("FOLDER");
  app.add_option("--samples", line.samples, "Stream every sample to this file as JSON Lines")
      ->type_name("FILE");
  app.add_flag_callback(
      "--version",
      [&line] {
        line.command = [] {
          std::cout << "qkern " QKERN_VERSION "\n";
          return 0;
        };
      },
      "Print the version of qkern");
  app.add_flag("--counters", line.counters, "Add cycles, instructions and instructions per cycle");
}

struct ImpliedFilters {
  std::string usual;
  std::string overruling;
};

void add_group_flag(CLI::App& app, const Flag& flag, CommandLine& line, ImpliedFilters& implied) {
  CLI::Option* option = flag.value_name.empty()
                            ? app.add_flag(flag.name)
                            : app.add_option(flag.name)->type_name(flag.value_name);
  option->description(flag.help)->take_all()->each([&](const std::string& value) {
    if (flag.set) flag.set(flag.value_name.empty() ? "" : value);
    if (flag.command) line.command = flag.command;
    if (flag.default_filter.empty()) return;
    std::string& filter = flag.filter_stands_alone ? implied.overruling : implied.usual;
    filter += (filter.empty() ? "" : "|") + flag.default_filter;
  });
}

// Last argument first, as CLI11 wants them. It would take "--flag=" to mean that the next argument
// is the value, so the empty value is made explicit.
std::vector<std::string> reversed_arguments(int argc, char** argv) {
  std::vector<std::string> arguments;
  for (int index = argc - 1; index > 0; --index) {
    std::string argument = argv[index];
    if (argument.starts_with("--") && argument.find('=') == argument.size() - 1) {
      argument.pop_back();
      arguments.emplace_back();
    }
    arguments.push_back(argument);
  }
  return arguments;
}

[[noreturn]] void refuse_google_flag() {
  std::cerr << "a --benchmark_ flag has a value that Google Benchmark refuses; see --help\n";
  std::exit(2);
}

}  // namespace

CommandLine parse_command_line(int argc, char** argv) {
  const ClassicLocale locale;
  CommandLine line;
  line.program = argv[0];
  line.format = "console";
  line.out_format = "json";
  ImpliedFilters implied;

  CLI::App app("Verifies and times benchmarks. Exit status: 0 fine, 1 a row failed, 2 bad usage.",
               line.program);
  app.allow_extras();
  add_harness_flags(app, line);
  add_google_flags(app, line);
  for (const Group& group : registered_groups()) {
    for (const Flag& flag : group.flags) add_group_flag(app, flag, line, implied);
  }
  try {
    app.parse(reversed_arguments(argc, argv));
  } catch (const CLI::CallForHelp&) {
    for (CLI::Option* option : app.get_options()) {
      if (option->get_name().starts_with("--benchmark_")) option->group("");  // Listed below.
    }
    line.command = [help = app.help()] {
      std::cout << help << kAboutGoogleFlags << std::flush;
      benchmark::PrintDefaultHelp();
      return 0;
    };
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  for (const std::string& extra : app.remaining()) line.passed_on.push_back(extra);
  if (line.filter.empty()) line.filter = implied.overruling;
  if (line.filter.empty()) line.filter = implied.usual;
  return line;
}

void configure_google_benchmark(const CommandLine& command_line, const std::optional<Pace>& pace) {
  const ClassicLocale locale;
  // The later of two flags wins, and these overrule the environment.
  std::vector<std::string> flags{"--benchmark_out=", "--benchmark_report_aggregates_only=false",
                                 "--benchmark_display_aggregates_only=false",
                                 "--benchmark_format=" + command_line.format};
  flags.emplace_back(command_line.list ? "--benchmark_list_tests" : "--benchmark_list_tests=false");
  flags.push_back("--benchmark_repetitions=" + std::to_string(command_line.repetitions.value_or(
                                                   pace.value_or(Pace{}).repetitions)));
  // Google Benchmark cannot read its own default where the decimal point is a comma.
  constexpr double kGoogleSeconds = 0.5;
  flags.push_back("--benchmark_min_time=" + spell_seconds(pace ? pace->seconds : kGoogleSeconds));
  if (pace && pace->interleaved) flags.emplace_back("--benchmark_enable_random_interleaving=true");
  flags.insert(flags.end(), command_line.passed_on.begin(), command_line.passed_on.end());

  static std::string program = command_line.program;  // Google Benchmark keeps the pointer.
  std::vector<char*> arguments{program.data()};
  for (std::string& flag : flags) arguments.push_back(flag.data());
  auto count = static_cast<int>(arguments.size());
  arguments.push_back(nullptr);
  benchmark::Initialize(&count, arguments.data(), refuse_google_flag);
  if (count == 1) return;
  const std::string unknown = arguments[1];
  throw UsageError(unknown.starts_with("--benchmark_dry_run")
                       ? unknown +
                             " needs Google Benchmark 1.9.1, and this was built with an older one"
                       : "unknown or malformed argument: " + unknown);
}

}  // namespace qkern::bench
