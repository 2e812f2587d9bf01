// qkern-compare: did a change make a benchmark slower?
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <csignal>
#include <sstream>

#include "compare/alternation.hpp"
#include "compare/reports.hpp"
#include "compare/revisions.hpp"
#include "compare/saved_runs.hpp"
#include "support/descriptors.hpp"
#include "support/filter.hpp"
#include "support/progress.hpp"
#include "support/result_file.hpp"
#include "support/text.hpp"

namespace qkern::compare {
namespace {

namespace fs = std::filesystem;

constexpr int kPassed = 0;
constexpr int kRegressed = 1;
constexpr int kUnusable = 2;

constexpr const char* kUsage = R"(Tells whether a change made a benchmark slower.

  qkern-compare --commits OLD [NEW]   build two revisions (NEW: the working tree), then measure
  qkern-compare --binaries OLD NEW    measure two Google Benchmark programs in alternation
  qkern-compare OLD.json NEW.json     compare saved runs; either side may be a folder of runs,
                                      or Criterion's target/criterion
  qkern-compare RUN.json              report one run
  qkern-compare FOLDER                plot each benchmark over commits
)";

struct Arguments {
  std::vector<std::string> inputs;
  bool commits = false;
  bool binaries = false;
  bool strict = false;
  bool lenient = false;
  std::array<std::vector<std::string>, 2> side_arguments;  // old, new
  std::string format;
  std::string output;
  std::optional<double> threshold;
  ProgramOptions program;
  AlternationOptions alternation;
  BuildOptions build;
};

void declare_options(CLI::App& app, Arguments& arguments) {
  // CLI11's own range checks let NaN through.
  const auto number = [](bool zero_allowed, const auto& store) {
    return [=](const CLI::results_t& values) {
      char* end = nullptr;
      const double value = std::strtod(values[0].c_str(), &end);
      store(value);
      const bool whole = end != values[0].c_str() &&
                         (*end == '\0' || (zero_allowed && end == std::string_view("%")));
      return whole && value < 1e9 && (value > 0 || (zero_allowed && value == 0));
    };
  };
  app.set_version_flag("--version", "qkern-compare " QKERN_VERSION);
  app.footer("Exit status: 0 passed, 1 failed, 2 bad usage or unusable input.");
  app.add_option("inputs", arguments.inputs, "Files, folders, programs or revisions");
  CLI::Option* commits = app.add_flag("--commits", arguments.commits, "The inputs are revisions");
  app.add_flag("--binaries", arguments.binaries, "The inputs are programs")->excludes(commits);
  app.add_option("--filter", arguments.program.filter,
                 "Rows to use; for qkern-bench, its core rows and main formats by default")
      ->type_name("REGEX");
  app.add_option("--threshold",
                 number(true, [&](double percent) { arguments.threshold = percent / 100; }),
                 fmt::format("The change that matters (default {:g}; {:g} for saved runs)",
                             100 * arguments.alternation.threshold, 100 * kSavedThreshold))
      ->type_name("PERCENT");
  app.add_option("--format", arguments.format, "Default: by the extension of --output, else text")
      ->check(CLI::IsMember({"text", "markdown", "json", "html"}));
  app.add_option("--output", arguments.output, "Write the report here")->type_name("FILE");
  app.add_flag_callback(
      "--cpu-time", [&] { arguments.program.time = TimeKind::cpu; },
      "Compare CPU time instead of real time");
  CLI::Option* strict = app.add_flag("--strict", arguments.strict,
                                     "With saved runs too, fail for a blind or a missing row");
  app.add_flag("--lenient", arguments.lenient, "Do not fail for a blind or a missing row")
      ->excludes(strict);
  app.add_flag("--allow-different-cpus", arguments.alternation.allow_different_cpus,
               "Compare runs from different CPU models");

  const auto add_seconds = [&](const char* name, auto& target, process::Seconds usual,
                               const char* help) {
    app.add_option(name,
                   number(false, [&target](double value) { target = process::Seconds(value); }),
                   fmt::format("{} (default {:g})", help, usual.count()))
        ->type_name("SECONDS");
  };
  add_seconds("--budget", arguments.alternation.budget, kDefaultBudget,
              "Stop measuring after this long");
  add_seconds("--timeout", arguments.program.timeout, arguments.program.timeout,
              "Fail a row if one reading takes longer");

  app.add_option("--bench-arg", arguments.program.arguments,
                 "Give both programs this, as in --bench-arg=--model=FILE.gguf; repeatable")
      ->allow_extra_args(false);
  app.add_option("--old-arg", arguments.side_arguments[0], "The same for the old program alone")
      ->allow_extra_args(false);
  app.add_option("--new-arg", arguments.side_arguments[1], "The same for the new program alone")
      ->allow_extra_args(false);

  app.add_option("--target", arguments.build.target, "The CMake target to build and measure")
      ->capture_default_str()
      ->needs(commits);
  app.add_option("--source", arguments.build.source,
                 "The CMake project, if the repository has several")
      ->type_name("FOLDER")
      ->check(CLI::ExistingDirectory)
      ->needs(commits);
  app.add_option("--cmake-arg", arguments.build.cmake_arguments,
                 "Configure both builds with this, as in --cmake-arg=-DX=1; repeatable")
      ->allow_extra_args(false)
      ->needs(commits);
  app.add_flag("--keep-layout", arguments.build.keep_layout,
               "Link as usual, instead of starting each function on a page")
      ->needs(commits);
  app.add_option("--cache", arguments.build.cache,
                 "Keep builds here (default ~/.cache/qkern-compare)")
      ->type_name("FOLDER")
      ->needs(commits);
}

void check_inputs(const Arguments& arguments) {
  const std::vector<std::string>& inputs = arguments.inputs;
  if (inputs.size() > 2 || inputs.size() < (arguments.binaries ? 2U : 1U)) {
    throw InputError(fmt::format("expected {} inputs but got {}\n\n{}",
                                 arguments.binaries ? "two" : "one or two", inputs.size(), kUsage));
  }
  std::vector<std::string> passed_on = arguments.program.arguments;
  for (const auto& side : arguments.side_arguments)
    passed_on.insert(passed_on.end(), side.begin(), side.end());
  if (!passed_on.empty() && !arguments.commits && !arguments.binaries) {
    throw InputError("an argument for the programs needs --commits or --binaries");
  }
  for (const std::string& input : inputs) {
    if (input.empty()) throw InputError("an input is an empty string");
    if (!arguments.commits) bench::protect_input(input);
  }
  // Whatever they name, such as --tokens=FILE, the benchmark program may read.
  for (const std::string& argument : passed_on) {
    bench::protect_input(argument.substr(argument.find('=') + 1));
  }
}

std::string format_of(const Arguments& arguments) {
  if (!arguments.format.empty()) return arguments.format;
  const fs::path extension = fs::path(arguments.output).extension();
  if (extension == ".md") return "markdown";
  if (extension == ".json") return "json";
  return extension == ".html" ? "html" : "text";
}

template <typename Result>
void publish(const Result& result, const Arguments& arguments) {
  const std::string format = format_of(arguments);
  const char* no_colour = std::getenv("NO_COLOR");
  const bool colour = arguments.output.empty() && bench::is_capable_terminal(stdout) &&
                      (no_colour == nullptr || *no_colour == '\0');
  const std::string text = format == "json"       ? render_json(result)
                           : format == "html"     ? render_html(make_report(result))
                           : format == "markdown" ? render_markdown(make_report(result))
                                                  : render_text(make_report(result), colour);
  bench::clear_progress();
  if (!arguments.output.empty()) return bench::replace_file(arguments.output, text);
  std::fwrite(text.data(), 1, text.size(), stdout);
  bench::require_standard_output_written();
}

SavedRuns load(const std::string& path, const Arguments& arguments, TimeKind time) {
  SavedRuns saved{path, read_runs(path, time)};
  const bench::Filter filter(arguments.program.filter);
  bool any = false;
  for (Run& run : saved.runs) {
    bench::protect_input(run.source);
    std::erase_if(run.rows, [&](const Row& row) { return !filter.selects(row.name); });
    any |= !run.rows.empty();
  }
  if (!any)
    throw InputError(path, "no benchmark matches --filter '" + arguments.program.filter + "'");
  return saved;
}

Comparison measure(const std::string& old_path, const std::string& new_path,
                   const Arguments& arguments, AlternationOptions options) {
  const auto options_of = [&](std::size_t side, std::string& label) {
    ProgramOptions program = arguments.program;
    for (const std::string& argument : arguments.side_arguments.at(side)) {
      program.arguments.push_back(argument);
      label += ' ' + argument;
    }
    return program;
  };
  Program old_program(old_path, options_of(0, options.old_label));
  Program new_program(new_path, options_of(1, options.new_label));
  old_program.adopt_rows_of(new_program);
  new_program.adopt_rows_of(old_program);
  if (old_program.is_resident() != new_program.is_resident()) {
    old_program.forgo_residence();
    new_program.forgo_residence();
  }
  options.threshold = arguments.threshold.value_or(options.threshold);
  return compare_alternating(old_program, new_program, options);
}

Comparison compare(const Arguments& arguments) {
  const std::vector<std::string>& inputs = arguments.inputs;
  AlternationOptions options = arguments.alternation;
  if (!arguments.commits && !arguments.binaries) {
    SavedRuns old_runs = load(inputs[0], arguments, arguments.program.time);
    return compare_saved(std::move(old_runs), load(inputs[1], arguments, arguments.program.time),
                         arguments.threshold.value_or(kSavedThreshold),
                         options.allow_different_cpus);
  }
  process::catch_interrupts();
  if (arguments.binaries) {
    options.old_label = inputs[0];
    options.new_label = inputs[1];
    return measure(inputs[0], inputs[1], arguments, options);
  }
  BuildOptions build = arguments.build;
  build.filter = arguments.program.filter;
  build.on_step = [](const std::string& step) {
    bench::clear_progress();
    fmt::print(stderr, "{}\n", bench::escape_controls(step));
  };
  const Repository repository = Repository::around_current_folder();
  Builder builder(repository, build);
  const Revision old_revision = repository.resolve(inputs[0]);
  const Revision new_revision = repository.resolve(inputs.size() > 1 ? inputs[1] : "");
  options.old_label = old_revision.label;
  options.new_label = new_revision.label;
  const auto [old_program, new_program] = builder.build(old_revision, new_revision);
  return measure(old_program, new_program, arguments, options);
}

// Without a second input there is nothing to compare with, so only a failed row fails.
int report_saved(const Arguments& arguments) {
  // A run's table sets each time beside rates, which must agree with it.
  const bool shows_rates = format_of(arguments) != "json" && !fs::is_directory(arguments.inputs[0]);
  const TimeKind time = arguments.program.time;
  const SavedRuns saved = load(arguments.inputs[0], arguments,
                               shows_rates && time == TimeKind::real ? TimeKind::of_rates : time);
  bool failed = false;
  if (saved.runs[0].source != saved.label) {  // a folder of runs
    const History history = make_history(saved, arguments.alternation.allow_different_cpus);
    publish(history, arguments);
    for (const History::Benchmark& benchmark : history.benchmarks) {
      const std::optional<Row>& last = benchmark.rows.back();
      failed |= last && last->state == Row::State::failed;
    }
  } else {
    publish(saved.runs[0], arguments);
    for (const Row& row : saved.runs[0].rows) failed |= row.state == Row::State::failed;
  }
  return failed ? kRegressed : kPassed;
}

int run(int argc, char** argv) {
  Arguments arguments;
  CLI::App app(kUsage, "qkern-compare");
  declare_options(app, arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kPassed : kUnusable;
  }
  check_inputs(arguments);
  const bench::Filter checked(arguments.program.filter);  // a bad one should not cost two builds
  if (arguments.output == "-") arguments.output.clear();
  if (!arguments.output.empty()) bench::require_replaceable(arguments.output);  // nor this
  if (arguments.inputs.size() == 1 && !arguments.commits) return report_saved(arguments);

  Comparison comparison = compare(arguments);
  // Saved runs may have been filtered differently, and cannot be measured further.
  comparison.strict =
      arguments.commits || arguments.binaries ? !arguments.lenient : arguments.strict;
  publish(comparison, arguments);
  return summarize(comparison).passed() ? kPassed : kRegressed;
}

void print_error(const char* message) {
  bench::clear_progress();
  std::istringstream lines(std::string("qkern-compare: ") + message);
  for (std::string line; std::getline(lines, line);) {
    std::replace(line.begin(), line.end(), '\t', ' ');
    std::fputs((bench::escape_controls(line) + '\n').c_str(), stderr);
  }
}

}  // namespace
}  // namespace qkern::compare

int main(int argc, char** argv) {
  try {
    return qkern::compare::run(argc, argv);
  } catch (const qkern::process::Interrupted& interrupted) {
    // Everything is cleaned up. Dying of the signal tells a calling script to stop too.
    std::signal(interrupted.signal, SIG_DFL);
    std::raise(interrupted.signal);
  } catch (const std::exception& error) {
    qkern::compare::print_error(error.what());
  }
  return qkern::compare::kUnusable;
}
