// The terminal and Markdown forms of a report.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "report/report.hpp"
#include "support/text.hpp"

namespace qkern::compare {
namespace {

using bench::escape_controls;
using bench::escape_markdown;

constexpr double kBarWidth = 8;
constexpr std::size_t kUnfoldedLines = 15;
// GitHub refuses a comment of over 65,536 characters. The rest is for the last lines.
constexpr std::size_t kMostMarkdown = 65'000;

std::string draw_trend(const Trend& trend) {
  constexpr std::array<const char*, 8> kLevels{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const double highest = std::max_element(trend.begin(), trend.end())->value_or(1);
  std::string text;
  for (const std::optional<double>& time : trend) {
    text += time ? kLevels[static_cast<std::size_t>(std::lround(7 * *time / highest))] : "·";
  }
  return text;
}

// An interval needs no picture here, since its bounds have a column.
std::string draw_plot(const Plot& plot) {
  if (const auto* trend = std::get_if<Trend>(&plot)) return draw_trend(*trend);
  std::string text;
  if (const auto* bar = std::get_if<Bar>(&plot)) {
    for (long i = 0; i < std::lround(bar->fraction * kBarWidth); ++i) text += "■";
  }
  return text;
}

std::string shortened(const std::string& text) {
  const std::string start = fmt::format("{:.1000}", text);
  return escape_markdown(start) + (start.size() < text.size() ? "..." : "");
}

std::string paint(const std::string& text, Tone tone) {
  constexpr std::array<int, 5> kCodes{0, 2, 32, 33, 31};
  if (tone == Tone::plain) return text;
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes[static_cast<std::size_t>(tone)], text);
}

std::string markdown_heading(const Report& report) {
  std::string titles = "\n|";
  std::string rule = "|";
  for (const Report::Column& column : report.columns) {
    titles += " " + column.title + " |";
    rule += column.numeric ? " ---: |" : " --- |";
  }
  return titles + " |\n" + rule + " --- |\n";
}

std::string markdown_line(const Report::Line& line) {
  const char* emphasis = line.tone == Tone::bad ? "**" : "";
  std::string out = "|";
  for (const std::string& cell : line.cells) {
    out +=
        fmt::format(" {0}{1}{0} |", &cell == &line.cells.back() ? emphasis : "", shortened(cell));
  }
  const std::string plot = draw_plot(line.plot);
  return out + " " + plot + (plot.empty() || line.note.empty() ? "" : " ") + shortened(line.note) +
         " |\n";
}

}  // namespace

std::string render_text(const Report& report, bool colour) {
  bench::Table table(1);
  std::vector<bench::Align> alignment;
  for (const Report::Column& column : report.columns) {
    table[0].push_back(column.title);
    alignment.push_back(column.numeric ? bench::Align::right : bench::Align::left);
  }
  const bool has_plots = std::ranges::any_of(
      report.lines, [](const auto& line) { return !draw_plot(line.plot).empty(); });
  if (has_plots) alignment.push_back(bench::Align::left);
  alignment.push_back(bench::Align::note);
  table[0].resize(alignment.size());
  for (const Report::Line& line : report.lines) {
    table.push_back(line.cells);
    if (has_plots) table.back().push_back(draw_plot(line.plot));
    table.back().push_back(line.note);
  }

  std::string out = bench::wrap(escape_controls(report.title));
  for (const std::string& note : report.notes) out += bench::wrap(escape_controls(note));
  out += '\n';
  for (const auto& [row, text] : bench::lay_out(std::move(table), alignment)) {
    out += paint(text.substr(0, text.size() - 1),
                 colour && row > 0 ? report.lines[row - 1].tone : Tone::plain) +
           '\n';
  }
  out += '\n';
  for (const std::string& line : report.summary) out += bench::wrap(escape_controls(line));
  return out;
}

std::string render_markdown(const Report& report) {
  std::string out = "### " + shortened(report.title) + "\n\n";
  for (const std::string& note : report.notes) {
    if (out.size() < kMostMarkdown / 4) out += "> " + shortened(note) + "\n\n";
  }
  for (const std::string& line : report.summary) out += "- " + shortened(line) + "\n";

  // In a long comparison, the rows with nothing to say fold away.
  std::vector<Report::Line> lines = report.lines;
  const bool is_long = lines.size() > kUnfoldedLines;
  const auto quiet = std::stable_partition(lines.begin(), lines.end(), [&](const auto& line) {
    return !is_long || line.tone != Tone::plain || !line.note.empty() ||
           !std::holds_alternative<Ratio>(line.plot);
  });
  std::stable_partition(lines.begin(), quiet,
                        [&](const auto& line) { return is_long && line.tone == Tone::bad; });

  auto line = lines.begin();
  const auto append_table = [&](auto end) {
    out += markdown_heading(report);
    for (; line != end; ++line) {
      const std::string text = markdown_line(*line);
      if (out.size() + text.size() > kMostMarkdown) return;
      out += text;
    }
  };
  if (line != quiet) append_table(quiet);
  if (line == quiet && line != lines.end()) {
    out += fmt::format("\n<details><summary>{} same</summary>\n", lines.end() - quiet);
    append_table(lines.end());
    out += "\n</details>\n";
  }
  if (line == lines.end()) return out;
  return out + fmt::format(
                   "\n{} more rows are left out, so that this fits a comment. The other formats "
                   "have all.\n",
                   lines.end() - line);
}

}  // namespace qkern::compare
