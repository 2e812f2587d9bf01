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

std::string last_cell(const Report::Line& line, const std::string& escaped_note) {
  const std::string plot = draw_plot(line.plot);
  return plot + (plot.empty() || escaped_note.empty() ? "" : " ") + escaped_note;
}

std::string paint(const std::string& text, Tone tone) {
  constexpr std::array<int, 5> kCodes{0, 2, 32, 33, 31};
  if (tone == Tone::plain) return text;
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes[static_cast<std::size_t>(tone)], text);
}

void append_markdown_table(std::string& out, const Report& report, std::size_t begin,
                           std::size_t end) {
  std::string rule = "|";
  out += "\n|";
  for (const Report::Column& column : report.columns) {
    out += " " + column.title + " |";
    rule += column.numeric ? " ---: |" : " --- |";
  }
  out += " |\n" + rule + " --- |\n";
  for (std::size_t i = begin; i < end; ++i) {
    const Report::Line& line = report.lines[i];
    const char* emphasis = line.tone == Tone::bad ? "**" : "";
    out += "|";
    for (const std::string& cell : line.cells) {
      const bool last = &cell == &line.cells.back();
      out += fmt::format(" {0}{1}{0} |", last ? emphasis : "", escape_markdown(cell));
    }
    out += " " + last_cell(line, escape_markdown(line.note)) + " |\n";
  }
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
  std::string out = "### " + escape_markdown(report.title) + "\n\n";
  for (const std::string& note : report.notes) out += "> " + escape_markdown(note) + "\n\n";
  for (const std::string& line : report.summary) out += "- " + escape_markdown(line) + "\n";

  // In a long comparison, the rows with nothing to say fold away.
  Report ordered = report;
  const bool fold = report.lines.size() > kUnfoldedLines;
  const auto quiet =
      std::stable_partition(ordered.lines.begin(), ordered.lines.end(), [&](const auto& line) {
        return !fold || line.tone != Tone::plain || !line.note.empty() ||
               !std::holds_alternative<Ratio>(line.plot);
      });
  const auto shown = static_cast<std::size_t>(quiet - ordered.lines.begin());
  if (shown > 0) append_markdown_table(out, ordered, 0, shown);
  if (shown < report.lines.size()) {
    out += fmt::format("\n<details><summary>{} same</summary>\n", report.lines.size() - shown);
    append_markdown_table(out, ordered, shown, report.lines.size());
    out += "\n</details>\n";
  }
  return out;
}

}  // namespace qkern::compare
