// What a report says, apart from the format that it is written in.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "compare/comparison.hpp"
#include "compare/saved_runs.hpp"
#include "runs/run.hpp"

namespace qkern::compare {

enum class Tone { plain, muted, good, doubtful, bad };

struct Bar {
  double fraction = 0;  // of the longest bar in its group
};
using Trend = std::vector<std::optional<double>>;  // nanoseconds at each commit
using Plot = std::variant<std::monostate, Ratio, Bar, Trend>;

// Every string is raw text, which each renderer escapes for itself.
struct Report {
  struct Column {
    std::string title;
    bool numeric = false;
  };
  struct Line {
    std::vector<std::string> cells;  // the first is the benchmark's name
    Tone tone = Tone::plain;
    Plot plot{};
    std::string note{};
    std::vector<std::optional<double>> values{};  // what the cells round, for sorting
    std::string group{};                          // empty: the name says it
  };

  std::string title;
  std::vector<std::string> notes{};
  std::vector<std::string> summary{};
  std::vector<Column> columns{};
  std::vector<Line> lines{};
  std::string plot_legend{};
  double threshold = 0;                // for Ratio plots
  std::vector<std::string> commits{};  // for Trend plots
  Run run{};                           // for the charts of one run
};

Report make_report(const Comparison& comparison);
Report make_report(const Run& run);
Report make_report(const History& history);

std::string render_text(const Report& report, bool colour);
std::string render_markdown(const Report& report);
std::string render_html(const Report& report);

std::string render_json(const Comparison& comparison);
std::string render_json(const Run& run);
std::string render_json(const History& history);

std::optional<double> counter_of(const Row& row, const std::string& name);

std::string format_time(double nanoseconds);
std::string format_change(double ratio);

}  // namespace qkern::compare
