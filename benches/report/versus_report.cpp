// qkern-versus-report: the table and the chart of a saved versus/ run.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <iostream>

#include "report/standings.hpp"
#include "support/result_file.hpp"
#include "support/text.hpp"

namespace {

namespace bench = qkern::bench;
namespace compare = qkern::compare;
namespace versus = qkern::bench::versus;

struct Arguments {
  std::string run;
  std::string markdown;
  std::string svg;
};

versus::Notes notes_of(const compare::Context& context) {
  const auto value = [&](const char* key) { return compare::value_of(context, key); };
  versus::Notes notes{fmt::format("{}; qkern {} on {}, built by {}", value("cpu_model"),
                                  value("commit"), value("isa"), value("compiler"))};
  for (const auto& [key, text] : context) {
    const std::string peer = key.substr(key.rfind('/') + 1);
    if (key.starts_with("versus/")) notes.push_back(key.substr(key.find('/') + 1) + ": " + text);
    if (key == "unavailable/versus/" + peer) notes.push_back(peer + ": unavailable");
  }
  return notes;
}

// Returns the exit status.
int report(const Arguments& arguments) {
  const std::vector<compare::Run> runs =
      compare::read_runs(arguments.run, compare::TimeKind::of_rates);
  if (runs.size() != 1) throw compare::InputError(arguments.run, "ratios come from a single run");
  const compare::Run& run = runs[0];
  versus::Notes notes = notes_of(run.context);
  bool failed = false;
  for (const compare::Row& row : run.rows) {
    if (row.state == compare::Row::State::failed && row.name.starts_with("versus/")) {
      notes.push_back(row.name + " FAILED and is left out");
      std::cerr << bench::escape_controls(notes.back()) << '\n';
      failed = true;
    }
  }
  const std::vector<versus::Standing> table = versus::standings(versus::measurements_of(run));
  if (table.empty()) {
    throw compare::InputError(arguments.run, "no versus/ row of qkern's has a rival beside it");
  }

  const std::string svg = versus::render_svg(table, notes);
  if (!arguments.svg.empty() && svg.empty()) {
    throw compare::InputError(arguments.run, "no single-threaded comparison with a peer to chart");
  }
  bench::protect_input(arguments.run);
  std::vector<std::filesystem::path> taken{std::filesystem::weakly_canonical(arguments.run)};
  for (const std::string& path : {arguments.markdown, arguments.svg}) {
    if (path.empty()) continue;
    taken.push_back(std::filesystem::weakly_canonical(std::filesystem::absolute(path)));
    if (std::count(taken.begin(), taken.end(), taken.back()) > 1) {
      throw compare::InputError(path, "the run, the table and the chart each need their own file");
    }
    bench::require_replaceable(path);
  }
  if (!arguments.markdown.empty()) {
    bench::replace_file(arguments.markdown, versus::render_markdown(table, notes));
  }
  if (!arguments.svg.empty()) bench::replace_file(arguments.svg, svg);
  std::cout << versus::render_text(table, notes);
  return failed ? 1 : 0;
}

}  // namespace

int main(int argc, char** argv) try {
  Arguments arguments;
  CLI::App app("Prints a saved run's ratios against qkern's peers.");
  app.add_option("RUN", arguments.run, "A result file of qkern-bench --versus")->required();
  app.add_option("--markdown", arguments.markdown, "Write the tables here")->type_name("FILE");
  app.add_option("--svg", arguments.svg, "Write the chart here")->type_name("FILE");
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp& help) {
    return app.exit(help);
  }
  return report(arguments);
} catch (const std::exception& error) {
  std::cerr << "qkern-versus-report: " << bench::escape_controls(error.what()) << '\n';
  return 2;
}
