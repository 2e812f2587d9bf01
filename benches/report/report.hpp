// What a report says, apart from the format that it is written in.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "runs/run.hpp"
#include "support/columns.hpp"
#include "support/statistics.hpp"

namespace qkern::compare {

using bench::format_time;
using bench::Ratio;  // new time over old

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

Report make_report(const Run& run);

std::string render_text(const Report& report, bool colour);
std::string render_markdown(const Report& report);
std::string render_html(const Report& report);

// Empty for a row that was measured.
std::string describe_state(const Row& row);
Tone tone_of(const Row& row);

inline constexpr const char* kWhyPairsDiffer =
    "{} comes from pairs of readings taken back to back, so the machine's drift cancels. Each time "
    "is a median of its own, which keeps the drift: the two times may give another ratio, and "
    "the paired one is the better.";

std::string format_change(double ratio);

}  // namespace qkern::compare
