#include "support/columns.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/text.hpp"

namespace qkern::bench {
namespace {

constexpr std::size_t kWidestColumn = 80;  // a longer cell sticks out, but is never cut

std::size_t character_count(const std::string& utf8) {
  return static_cast<std::size_t>(
      std::ranges::count_if(utf8, [](char c) { return (c & 0xc0) != 0x80; }));
}

}  // namespace

std::string align_columns(std::vector<std::vector<std::string>> rows,
                          std::vector<Align> alignment) {
  std::vector<std::size_t> widths;
  for (std::vector<std::string>& cells : rows) {
    widths.resize(std::max(widths.size(), cells.size()));
    for (std::size_t i = 0; i < cells.size(); ++i) {
      cells[i] = escape_controls(cells[i]);
      widths[i] = std::clamp(character_count(cells[i]), widths[i], kWidestColumn);
    }
  }
  alignment.resize(widths.size(), Align::left);

  std::string text;
  for (const std::vector<std::string>& cells : rows) {
    std::string line;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      line += alignment[i] == Align::left ? fmt::format("{:<{}}  ", cells[i], widths[i])
                                          : fmt::format("{:>{}}  ", cells[i], widths[i]);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

}  // namespace qkern::bench
