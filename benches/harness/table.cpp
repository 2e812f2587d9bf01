#include "harness/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ostream>

#include "harness/json_output.hpp"
#include "support/quantile.hpp"

namespace qkern::bench {
namespace {

constexpr std::size_t kPageWidth = 120;
constexpr std::size_t kWidestName = 60;

std::string three_digits(double value) {
  return fmt::format("{:.{}f}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
}

std::string time_text(double nanoseconds) {
  double value = nanoseconds;
  for (const char* unit : {"ns", "us", "ms"}) {
    if (value < 999.5) return three_digits(value) + ' ' + unit;
    value /= 1000;
  }
  return three_digits(value) + " s ";
}

// Half the distance from the 10th to the 90th percentile of the repetitions.
std::string spread_text(const Result& result) {
  if (result.samples_ns.size() < 2) return "";
  const double range = quantile(result.samples_ns, 0.9) - quantile(result.samples_ns, 0.1);
  return fmt::format("{:.1f}%", 50 * range / result.median_ns);
}

std::string billions(double value) {
  return three_digits(value * 1e-9);
}

std::string percent(double share) {
  return fmt::format("{:.0f}%", 100 * share);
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
  return fmt::format(" {:>9} {:>7} {:>8} {:>7} {:>9} {:>8}", cells[0], cells[1], cells[2], cells[3],
                     cells[4], cells[5]);
}

}  // namespace

RowTable::RowTable(std::ostream& out, std::span<const Row> rows) : out_(out) {
  for (const Row& row : rows) name_width_ = std::max(name_width_, row.name.size());
  name_width_ = std::min(name_width_, kWidestName);
}

void RowTable::print_heading(const std::map<std::string, std::string>& context) {
  for (const char* key : {"cpu_model", "isa", "threads", "compiler", "commit"}) {
    if (context.contains(key)) out_ << fmt::format("{:<10} {}\n", key, printable(context.at(key)));
  }
  const std::string titles = fmt::format("{:<{}}", "Row", name_width_) +
                             columns({"Time", "Spread", "Gop/s", "GB/s", "Roofline", "Error"});
  out_ << '\n' << titles << '\n' << std::string(titles.size(), '-') << std::endl;
}

void RowTable::print(const Result& result) {
  std::string line = fmt::format("{:<{}}", printable(result.name), name_width_);
  if (result.name.size() > name_width_) {
    out_ << line << '\n';
    line.assign(name_width_, ' ');
  }
  std::string note;
  if (!result.samples_ns.empty()) {
    line += columns({time_text(result.median_ns), spread_text(result),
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
  out_ << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
  print_wrapped(note);
  out_.flush();
}

void RowTable::print_wrapped(std::string_view text) {
  constexpr std::string_view kIndent = "    ";
  constexpr std::size_t kRoom = kPageWidth - kIndent.size();
  while (!text.empty()) {
    std::size_t end = std::min(text.find('\n'), text.size());
    if (end > kRoom) end = std::min(text.rfind(' ', kRoom), end);
    out_ << kIndent << text.substr(0, end) << '\n';
    text.remove_prefix(std::min(end + 1, text.size()));
  }
}

}  // namespace qkern::bench
