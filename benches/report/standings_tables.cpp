#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "report/standings.hpp"
#include "support/text.hpp"

namespace qkern::bench::versus {
namespace {

using Cells = std::vector<std::string>;

std::string times(double lead) {
  return fmt::format("{:.2f}x", lead);
}

std::string speed(const Measurement& lane) {
  if (lane.row.subject != kNorm) return fmt::format("{:.1f}", lane.speed());
  return format_time(lane.ns);
}

std::string error(const Measurement& lane) {
  if (lane.error == 0) return "exact";
  return lane.error < 1e-4 ? fmt::format("{:.0e}", lane.error)
                           : fmt::format("{:.2f}%", 100 * lane.error);
}

std::string outcome(const Duel& duel) {
  return duel.lead.high < 1 ? "qkern is slower" : duel.lead.low > 1 ? "" : "cannot tell";
}

std::string conditions(const Standing& standing) {
  return fmt::format("{}, {}{}", standing.batch, Mode{standing.mode.threads, Cache::unsaid}.name(),
                     standing.mode.is_cold() ? ", cold" : "");
}

// The rival that was the fastest at the most shapes.
std::string usual_rival(const Standing& standing) {
  std::map<std::string, int> wins;
  for (const Duel& duel : standing.closest) ++wins[duel.rival.row.lane];
  return std::ranges::max_element(wins, {}, [](const auto& each) { return each.second; })->first;
}

// The median over the shapes, of those at which `figure` gives something.
template <class Figure>
std::string median_cell(const Standing* standing, Figure figure, std::string (*text)(double)) {
  if (standing == nullptr) return "";
  std::vector<double> values;
  for (const Duel& duel : standing->closest) {
    if (const std::optional<double> value = figure(duel)) values.push_back(*value);
  }
  return values.empty() ? "" : text(median(values));
}

Cells format_line(std::span<const Standing> standings, const Standing& any) {
  const auto find = [&](Mode mode, std::string_view batch) {
    const auto found = std::ranges::find_if(standings, [&](const Standing& each) {
      return each.subject == any.subject && each.mode == mode && each.batch == batch;
    });
    return found != standings.end() ? &*found : nullptr;
  };
  const Standing* tall = find({}, kTall);
  const Standing* hot = find({}, "m = 1");
  const Standing* cold = find({1, Cache::cold}, "m = 1");
  const auto lead = [](const Duel& duel) { return duel.lead.value; };
  const auto gops = [](const Duel& duel) { return duel.qkern.speed(); };
  const auto whole = [](double value) { return fmt::format("{:.0f}", value); };
  return {any.subject,
          median_cell(
              &any, [](const Duel& duel) { return duel.qkern.counter(kBitsCounter); },
              [](double bits) { return fmt::format("{:.2f}", bits); }),
          median_cell(tall, gops, whole),
          median_cell(tall, lead, times),
          tall != nullptr ? times(spread(*tall).lowest) : "",
          usual_rival(tall != nullptr ? *tall : any),
          median_cell(hot, gops, whole),
          median_cell(hot, lead, times),
          median_cell(cold, lead, times),
          median_cell(
              cold, [](const Duel& duel) { return duel.qkern.counter(kShareCounter); }, percent)};
}

// A line for each format that ran on one thread. Empty if none did.
Table formats(std::span<const Standing> standings) {
  Table table{{"Format", "Bits", "Gop/s, m >= 8", "Median lead", "Least lead", "Fastest peer",
               "Gop/s, m = 1", "Lead, hot", "Lead, cold", "Of bandwidth"}};
  for (const Standing& standing : standings) {
    const auto is_listed = [&](const Cells& cells) { return cells[0] == standing.subject; };
    if (is_format(standing.duels[0].qkern.row.subject) && standing.mode.threads == 1 &&
        std::ranges::none_of(table, is_listed)) {
      table.push_back(format_line(standings, standing));
    }
  }
  return table.size() > 1 ? table : Table{};
}

Table details(const Standing& standing) {
  const RowName& row = standing.duels[0].qkern.row;
  const bool whole_model = row.subject == kWholeModel;
  const char* unit = whole_model ? "Tokens/s" : row.subject == kNorm ? "Time" : "Gop/s";
  Table table{{whole_model ? "M" : "MxNxK", unit, "Error", "Rival", unit, "Error", "Ratio",
               "95% interval", "Of memory", "Note"}};
  for (const Duel& duel : standing.duels) {
    const std::optional<double> share = duel.qkern.counter(kShareCounter);
    table.push_back({duel.qkern.row.shape.name(), speed(duel.qkern), error(duel.qkern),
                     duel.rival.row.lane, speed(duel.rival), error(duel.rival),
                     times(duel.lead.value),
                     duel.paired ? fmt::format("{:.2f} to {:.2f}", duel.lead.low, duel.lead.high)
                                 : "not paired",
                     share ? percent(*share) : "", outcome(duel)});
  }
  return table;
}

std::string heading(const Standing& standing) {
  return standing.subject + ": " + conditions(standing);
}

std::string as_markdown(const Table& table) {
  std::string text;
  for (const Cells& cells : table) {
    const bool is_heading = &cells == &table.front();
    for (const std::string& cell : cells) {
      text += "| " + (is_heading ? cell : escape_markdown(cell)) + ' ';
    }
    text += "|\n";
    if (!is_heading) continue;
    for (std::size_t i = 0; i < cells.size(); ++i) text += "|---";
    text += "|\n";
  }
  return text;
}

constexpr std::string_view kLegend =
    "A ratio, or lead, is the rival's time over qkern's, so above 1.00x qkern is faster. It comes\n"
    "from readings of its own, taken in alternation, and can differ from the two speeds beside it.";

}  // namespace

Table table_of_leads(std::span<const Standing> standings) {
  Table table{{"qkern", "At", "Fastest peer", "Lowest", "Median", "Highest", "Losses"}};
  for (const Standing& standing : standings) {
    const auto [lowest, middle, highest] = spread(standing);
    const auto losses = std::ranges::count_if(standing.closest,
                                              [](const Duel& duel) { return duel.lead.high < 1; });
    table.push_back({standing.subject, conditions(standing), usual_rival(standing), times(lowest),
                     times(middle), times(highest),
                     losses > 0 ? fmt::format("{} of {}", losses, standing.closest.size()) : ""});
  }
  return table;
}

std::string render_text(std::span<const Standing> standings, const Notes& notes) {
  std::vector<Align> alignment(9, Align::left);
  alignment.push_back(Align::note);
  std::string text;
  for (const Standing& standing : standings) {
    text += '\n' + escape_controls(heading(standing)) + '\n' +
            align_columns(details(standing), alignment);
  }
  text += '\n' + align_columns(table_of_leads(standings));
  if (const Table table = formats(standings); table.size() > 2) text += '\n' + align_columns(table);
  text += fmt::format("\n{}\n", kLegend);
  for (const std::string& note : notes) text += wrap(escape_controls(note));
  return text;
}

std::string render_markdown(std::span<const Standing> standings, const Notes& notes) {
  std::string text = fmt::format("# qkern against its peers\n\n{}\n\n", kLegend);
  for (const std::string& note : notes) text += "- " + escape_markdown(note) + '\n';
  if (const Table table = formats(standings); !table.empty()) {
    text +=
        "\n## Formats\n\nOn one thread, against the fastest peer at each shape. Every figure but "
        "the least lead is a median over the shapes.\n\n" +
        as_markdown(table);
  }
  text += "\n## Leads over the fastest peer\n\n" + as_markdown(table_of_leads(standings));
  for (const Standing& standing : standings) {
    text += fmt::format("\n## {}\n\n{}", escape_markdown(heading(standing)),
                        as_markdown(details(standing)));
  }
  return text;
}

}  // namespace qkern::bench::versus
