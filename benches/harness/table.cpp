#include "harness/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ostream>

#include "harness/json_output.hpp"
#include "support/columns.hpp"
#include "support/progress.hpp"
#include "support/quantile.hpp"

namespace qkern::bench {
namespace {

constexpr std::size_t kWidestName = 50;  // what the figures leave of the page

// Half the distance from the 10th to the 90th percentile of the repetitions.
std::string spread_text(const Result& result) {
  if (result.samples_ns.size() < 2) return "";
  const double range = quantile(result.samples_ns, 0.9) - quantile(result.samples_ns, 0.1);
  return fmt::format("{:.1f}%", 50 * range / result.median_ns);
}

std::string billions(double value) {
  return three_digits(value * 1e-9);
}

std::string error_text(double error) {
  return error == 0 ? "exact" : fmt::format("{:.1e}", error);
}

std::string cell(const Result& result, const char* counter, std::string (*text)(double)) {
  const auto found = result.counters.find(counter);
  return found == result.counters.end() ? "" : text(found->second);
}

std::string note_text(const Result& result) {
  if (!result.counters.contains("instructions_per_cycle")) return result.label;
  return fmt::format("{}{}{} cycles, {} instructions, {} a cycle", result.label,
                     result.label.empty() ? "" : "; ", cell(result, "cycles", three_digits),
                     cell(result, "instructions", three_digits),
                     cell(result, "instructions_per_cycle", three_digits));
}

std::string columns(const std::array<std::string, 6>& cells) {
  return fmt::format(" {:>8} {:>6} {:>7} {:>6} {:>9} {:>8}", cells[0], cells[1], cells[2], cells[3],
                     cells[4], cells[5]);
}

}  // namespace

RowTable::RowTable(std::ostream& out, std::span<const Row> rows) : out_(out) {
  for (const Row& row : rows) name_width_ = std::max(name_width_, row.name.size());
  name_width_ = std::min(name_width_, kWidestName);
}

void RowTable::print_heading(const std::map<std::string, std::string>& context) {
  for (const char* key : {"gpu_name", "cpu_model", "isa", "threads", "compiler", "commit"}) {
    if (context.contains(key)) out_ << fmt::format("{:<10} {}\n", key, printable(context.at(key)));
  }
  const std::string titles = fmt::format("{:<{}}", "Row", name_width_) +
                             columns({"Time", "Spread", "Gop/s", "GB/s", "Roofline", "Error"});
  out_ << '\n' << titles << '\n' << std::string(titles.size(), '-') << std::endl;
}

void RowTable::print(const Result& result) {
  clear_progress();
  std::string line = fmt::format("{:<{}}", printable(result.name), name_width_);
  if (result.name.size() > name_width_) {
    out_ << line << '\n';
    line.assign(name_width_, ' ');
  }
  std::string note;
  if (!result.samples_ns.empty()) {
    line += columns({format_time(result.median_ns), spread_text(result),
                     cell(result, "items_per_second", billions),
                     cell(result, "bytes_per_second", billions), cell(result, "roofline", percent),
                     cell(result, "error", error_text)});
    note = printable(note_text(result));
  } else {
    line += result.failure.empty() ? "   skipped" : "     ERROR";
    note = printable(result.failure);
  }
  if (line.size() + 2 + note.size() <= kPageWidth && note.find('\n') == std::string::npos) {
    line += "  " + note;
    note.clear();
  }
  out_ << line.substr(0, line.find_last_not_of(' ') + 1) << '\n'
       << wrap(note, "    ") << std::flush;
}

}  // namespace qkern::bench
