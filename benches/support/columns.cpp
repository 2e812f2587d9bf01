#include "support/columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "support/text.hpp"

namespace qkern::bench {
namespace {

constexpr std::size_t kGap = 2;
constexpr std::size_t kRoomForNames = 30;  // that other columns may not take

std::size_t width_of(std::string_view utf8) {
  return static_cast<std::size_t>(
      std::ranges::count_if(utf8, [](char c) { return (c & 0xc0) != 0x80; }));
}

std::string trimmed(const std::string& line) {
  return line.substr(0, line.find_last_not_of(' ') + 1);
}

}  // namespace

std::string three_digits(double value) {
  return fmt::format("{:.{}f}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
}

std::string percent(double share) {
  return fmt::format("{:.0f}%", 100 * share);
}

std::string format_time(double nanoseconds) {
  if (nanoseconds < 0.1) return fmt::format("{:.2g} ns", nanoseconds);
  double value = nanoseconds;
  for (const char* unit : {" ns", " us", " ms"}) {
    if (value < 999.5) return three_digits(value) + unit;
    value /= 1000;
  }
  return three_digits(value) + " s";
}

std::string wrap(std::string_view text, std::string_view indent) {
  const std::size_t room = kPageWidth - indent.size();
  std::string lines;
  while (!text.empty()) {
    std::size_t end = std::min(text.find('\n'), text.size());
    if (width_of(text.substr(0, end)) > room) {
      end = std::min({text.rfind(' ', room), text.find(' ', room), end});
    }
    lines.append(indent).append(text.substr(0, end)) += '\n';
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

std::vector<TableLine> lay_out(Table table, std::vector<Align> alignment) {
  std::vector<std::size_t> widths;
  for (std::vector<std::string>& cells : table) {
    widths.resize(std::max(widths.size(), cells.size()));
    for (std::size_t i = 0; i < cells.size(); ++i) {
      cells[i] = escape_controls(cells[i]);
      widths[i] = std::max(widths[i], width_of(cells[i]));
    }
  }
  alignment.resize(widths.size(), Align::left);
  const std::size_t columns = widths.size() - (alignment.back() == Align::note ? 1 : 0);

  std::vector<TableLine> lines;
  for (std::size_t first = 1, end = 1; first == 1 || first < columns;
       first = std::max(end, first + 1)) {
    std::size_t room = kPageWidth;
    const auto fits = [&](std::size_t column) {
      return kGap + widths[column] + std::min(widths[0], kRoomForNames) <= room;
    };
    for (; end < columns && (end == first || fits(end)); ++end) {
      room -= std::min(room, kGap + widths[end]);
    }
    const std::size_t name_width = std::min(widths[0], room);
    for (std::size_t row = 0; row < table.size(); ++row) {
      std::vector<std::string>& cells = table[row];
      cells.resize(widths.size());
      std::string text = row == 0 && first > 1 ? "\n" : "";
      const bool is_long = width_of(cells[0]) > name_width;
      if (is_long) text += cells[0] + '\n';
      std::string line = fmt::format("{:<{}}", is_long ? "" : cells[0], name_width);
      for (std::size_t i = first; i < end; ++i) {
        line += alignment[i] == Align::left ? fmt::format("  {:<{}}", cells[i], widths[i])
                                            : fmt::format("  {:>{}}", cells[i], widths[i]);
      }
      const std::string note = end == columns && columns < cells.size() ? cells.back() : "";
      const bool is_beside = width_of(line) + kGap + width_of(note) <= kPageWidth;
      text += is_beside ? trimmed(line.append("  ").append(note)) + '\n'
                        : trimmed(line) + '\n' + wrap(note, "    ");
      lines.push_back({row, text});
    }
  }
  return lines;
}

std::string align_columns(Table table, std::vector<Align> alignment) {
  std::string text;
  for (const TableLine& line : lay_out(std::move(table), std::move(alignment))) text += line.text;
  return text;
}

void Grid::set(const std::string& line, const std::string& column, std::string cell) {
  std::vector<std::string>& heading = table_.front();
  const auto at = static_cast<std::size_t>(std::ranges::find(heading, column) - heading.begin());
  if (at == heading.size()) heading.push_back(column);
  auto cells = std::ranges::find(table_, line, [](const auto& row) { return row.front(); });
  if (cells == table_.end()) cells = table_.insert(cells, {line});
  for (std::vector<std::string>& row : table_) row.resize(table_.front().size(), "-");
  (*cells)[at] = std::move(cell);
}

std::string Grid::text() const {
  if (table_.size() == 1) return "";
  std::vector<Align> alignment(table_.front().size(), Align::right);
  alignment.front() = Align::left;
  return '\n' + align_columns(table_, alignment);
}

}  // namespace qkern::bench
