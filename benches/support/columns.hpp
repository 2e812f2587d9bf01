// Figures, tables and prose for a terminal that is 100 columns wide.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace qkern::bench {

inline constexpr std::size_t kPageWidth = 100;

/// 1.23, 12.3, 123, 1234
std::string three_digits(double value);
/// 0.123 is "12%".
std::string percent(double share);
/// "12.3 us"
std::string format_time(double nanoseconds);

/// Breaks lines at spaces, and starts each with `indent`. A word that is too long sticks out.
std::string wrap(std::string_view text, std::string_view indent = "");

using Table = std::vector<std::vector<std::string>>;  ///< The first row is the heading.

/// A note is the last column. It stands beside its row if there is room, and else below it.
enum class Align { left, right, note };

struct TableLine {
  std::size_t row;
  std::string text;  ///< Ends with a line feed, and may hold others.
};

/// Aligns each column left, unless `alignment` says otherwise, and spells out control characters.
/// A long first cell gets a line of its own. A table that is still too wide goes on below, with
/// its first column again.
std::vector<TableLine> lay_out(Table table, std::vector<Align> alignment);

/// All those lines together.
std::string align_columns(Table table, std::vector<Align> alignment = {});

/// A table that is filled in cell by cell. Lines and columns stay in the order of their first
/// cells.
class Grid {
 public:
  explicit Grid(std::string corner) : table_{{std::move(corner)}} {}

  void set(const std::string& line, const std::string& column, std::string cell);
  [[nodiscard]] const Table& table() const { return table_; }
  /// After an empty line, with the cells aligned right. Empty if there are none.
  [[nodiscard]] std::string text() const;

 private:
  Table table_;
};

}  // namespace qkern::bench
