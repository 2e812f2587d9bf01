#include <fmt/format.h>

#include <algorithm>

#include "peers/render.hpp"
#include "support/columns.hpp"
#include "support/quantile.hpp"

namespace qkern::bench::versus {
namespace {

using Cells = std::vector<std::string>;
using Table = std::vector<Cells>;  // The first row is the heading.

std::string times(double speedup) {
  return fmt::format("{:.2f}x", speedup);
}

std::string duration(double ns) {
  return ns < 1e6 ? fmt::format("{:.1f} us", ns / 1e3) : fmt::format("{:.2f} ms", ns / 1e6);
}

std::string speed(const Measurement& lane) {
  if (lane.row.kernel == Kernel::layer_norm) return duration(lane.ns);
  return fmt::format("{:.1f}", static_cast<double>(lane.row.shape.operations()) / lane.ns);
}

std::string error(const Measurement& lane) {
  if (lane.error == 0) return "exact";
  return lane.error < 1e-4 ? fmt::format("{:.0e}", lane.error)
                           : fmt::format("{:.2f}%", 100 * lane.error);
}

std::string verdict(const Ratio& ratio) {
  constexpr std::array kWords{"met", "MISSED", "met; a peer is absent", ""};
  std::string word = kWords.at(static_cast<std::size_t>(ratio.verdict));
  if (ratio.speedup >= 1) return word;
  return word.empty() ? "slower" : word + "; slower";
}

std::string tally(const Standing& standing) {
  const auto count = [&](Verdict wanted) {
    return std::count_if(standing.ratios.begin(), standing.ratios.end(),
                         [&](const Ratio& ratio) { return ratio.verdict == wanted; });
  };
  const auto met = count(Verdict::met) + count(Verdict::partial);
  const auto judged = met + count(Verdict::missed);
  if (judged == 0) return "";
  return fmt::format("{} of {}{}", met, judged,
                     count(Verdict::partial) > 0 ? "; a peer is absent" : "");
}

Table summary(std::span<const Standing> standings) {
  Table table{{"qkern", "Against", "Lowest", "Median", "Highest", "Target", "Met"}};
  for (const Standing& standing : standings) {
    const auto [lowest, median, highest] = spread(standing);
    table.push_back({standing.subject, standing.against, times(lowest), times(median),
                     times(highest), standing.target, tally(standing)});
  }
  return table;
}

Table details(const Standing& standing) {
  const char* unit = standing.ratios[0].qkern.row.kernel == Kernel::layer_norm ? "Time" : "Gop/s";
  Table table{{"MxNxK", unit, "Error", "Rival", unit, "Error", "Ratio", "Of ceiling", "Verdict"}};
  for (const Ratio& ratio : standing.ratios) {
    table.push_back(
        {ratio.qkern.row.shape.name(), speed(ratio.qkern), error(ratio.qkern), ratio.rival.row.lane,
         speed(ratio.rival), error(ratio.rival), times(ratio.speedup),
         ratio.share ? fmt::format("{:.0f}%", 100 * *ratio.share) : "", verdict(ratio)});
  }
  return table;
}

std::string heading(const Standing& standing) {
  return fmt::format("{} against {} (target: {})", standing.subject, standing.against,
                     standing.target);
}

std::string as_markdown(const Table& table) {
  std::string text;
  for (const Cells& cells : table) {
    for (const std::string& cell : cells) text += "| " + escape_markup(cell) + ' ';
    text += "|\n";
    if (&cells != &table.front()) continue;
    for (std::size_t i = 0; i < cells.size(); ++i) text += "|---";
    text += "|\n";
  }
  return text;
}

constexpr std::string_view kLegend =
    "A ratio is the rival's median time over qkern's, so above 1.00x qkern is faster.";

}  // namespace

Spread spread(const Standing& standing) {
  std::vector<double> all;
  all.reserve(standing.ratios.size());
  for (const Ratio& ratio : standing.ratios) all.push_back(ratio.speedup);
  return {quantile(all, 0), quantile(all, 0.5), quantile(all, 1)};
}

std::string escape_markup(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < ' ') {
      safe += ' ';
    } else if (std::string_view("<&|*`[\\\"").find(c) != std::string_view::npos) {
      safe += fmt::format("&#{};", int{c});
    } else {
      safe += c;
    }
  }
  return safe;
}

std::string render_text(std::span<const Standing> standings, const Notes& notes) {
  std::string text;
  for (const Standing& standing : standings) {
    text += fmt::format("\n{}\n{}", heading(standing), align_columns(details(standing)));
  }
  text += fmt::format("\n{}\n{}\n", align_columns(summary(standings)), kLegend);
  for (const std::string& note : notes) text += note + '\n';
  return text;
}

std::string render_markdown(std::span<const Standing> standings, const Notes& notes) {
  std::string text = fmt::format("# qkern against its peers\n\n{}\n\n", kLegend);
  for (const std::string& note : notes) text += "- " + escape_markup(note) + '\n';
  text += '\n' + as_markdown(summary(standings));
  for (const Standing& standing : standings) {
    text += fmt::format("\n## {}\n\n{}", escape_markup(heading(standing)),
                        as_markdown(details(standing)));
  }
  return text;
}

}  // namespace qkern::bench::versus
