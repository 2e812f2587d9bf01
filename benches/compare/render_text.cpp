// The terminal and Markdown forms of a report.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "compare/report.hpp"

namespace qkern::compare {
namespace {

constexpr double kBarWidth = 20;
constexpr std::size_t kMaxColumnWidth = 80;  // a longer cell sticks out, but is never cut
constexpr std::size_t kUnfoldedLines = 15;

std::size_t display_width(std::string_view text) {
  return static_cast<std::size_t>(
      std::count_if(text.begin(), text.end(), [](char c) { return (c & 0xc0) != 0x80; }));
}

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

std::string markdown_text(std::string_view raw) {
  std::string text;
  for (const char c : printable(raw)) {
    if (c == '<' || c == '>' || c == '&') {
      text += c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;";
      continue;
    }
    if (std::string_view("\\`*_[]|~#$").find(c) != std::string_view::npos) text += '\\';
    text += c;
  }
  return text;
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
      out += fmt::format(" {0}{1}{0} |", last ? emphasis : "", markdown_text(cell));
    }
    out += " " + last_cell(line, markdown_text(line.note)) + " |\n";
  }
}

}  // namespace

std::string render_text(const Report& report, bool colour) {
  Report::Line heading;
  for (const Report::Column& column : report.columns) heading.cells.push_back(column.title);
  std::vector<std::size_t> widths(report.columns.size());
  const auto widen = [&](const Report::Line& line) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      widths[i] = std::clamp(display_width(printable(line.cells[i])), widths[i], kMaxColumnWidth);
    }
  };
  widen(heading);
  std::for_each(report.lines.begin(), report.lines.end(), widen);

  std::string out = printable(report.title) + "\n";
  for (const std::string& note : report.notes) out += printable(note) + "\n";
  out += "\n";
  const auto append = [&](const Report::Line& line) {
    std::string text;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      const std::string cell = printable(line.cells[i]);
      const std::string padding(widths[i] - std::min(widths[i], display_width(cell)), ' ');
      text += report.columns[i].numeric ? padding + cell : cell + padding;
      text += "  ";
    }
    text += last_cell(line, printable(line.note));
    text.erase(text.find_last_not_of(' ') + 1);
    out += colour ? paint(text, line.tone) : text;
    out += "\n";
  };
  append(heading);
  std::for_each(report.lines.begin(), report.lines.end(), append);
  out += "\n";
  for (const std::string& line : report.summary) out += printable(line) + "\n";
  return out;
}

std::string render_markdown(const Report& report) {
  std::string out = "### " + markdown_text(report.title) + "\n\n";
  for (const std::string& note : report.notes) out += "> " + markdown_text(note) + "\n\n";
  for (const std::string& line : report.summary) out += "- " + markdown_text(line) + "\n";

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
