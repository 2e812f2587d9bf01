#include "report/standings.hpp"

#include <algorithm>

namespace qkern::bench::versus {
namespace {

Duel duel_of(const Measurement& ours, const Measurement& rival) {
  const std::string name = ratio_counter(ours.row.lane);
  const double value = rival.counter(name).value_or(0);
  const double low = rival.counter(name + "_low").value_or(0);
  const double high = rival.counter(name + "_high").value_or(0);
  if (value > 0 && low > 0 && high > 0) return {ours, rival, {value, low, high}, true};
  const double of_medians = rival.ns / ours.ns;
  return {ours, rival, {of_medians, of_medians, of_medians}, false};
}

std::string batch_of(const RowName& row) {
  if (row.subject == kWholeModel) return "m = " + row.shape.name();
  return std::string(row.shape.m == 1 ? "m = 1" : row.shape.m < 8 ? "m = 2 to 7" : kTall);
}

void add_duels(std::vector<Standing>& all, const std::string& subject, std::vector<Duel> duels) {
  if (duels.empty()) return;
  const RowName& row = duels.front().qkern.row;
  const std::string batch = batch_of(row);
  auto standing = std::ranges::find_if(all, [&](const Standing& each) {
    return each.subject == subject && each.mode == row.mode && each.batch == batch;
  });
  if (standing == all.end()) standing = all.insert(standing, {subject, row.mode, batch});
  std::ranges::stable_sort(duels, {}, [](const Duel& duel) { return duel.lead.value; });
  standing->closest.push_back(duels.front());
  standing->duels.insert(standing->duels.end(), duels.begin(), duels.end());
}

}  // namespace

std::optional<double> Measurement::counter(const std::string& name) const {
  const auto found = counters.find(name);
  return found != counters.end() ? std::optional(found->second) : std::nullopt;
}

double Measurement::speed() const {
  if (row.subject == kWholeModel) return 1e9 * static_cast<double>(row.shape.m) / ns;
  return static_cast<double>(row.shape.operations()) / ns;
}

std::optional<Measurement> measurement(std::string_view name, double ns,
                                       const std::map<std::string, double>& counters) {
  const auto row = RowName::parse(name);
  if (!row || row->group != kGroup || !(ns > 0) || !counters.contains("error")) return std::nullopt;
  return Measurement{*row, ns, counters.at("error"), counters};
}

std::vector<Measurement> measurements_of(const compare::Run& run) {
  std::vector<Measurement> all;
  for (const compare::Row& row : run.rows) {
    std::map<std::string, double> counters = row.counters;
    if (row.error) counters["error"] = *row.error;
    if (auto lane = measurement(row.name, row.time_ns, counters)) all.push_back(std::move(*lane));
  }
  return all;
}

std::vector<Standing> standings(std::span<const Measurement> run) {
  std::multimap<std::string, const Measurement*> rivals;
  for (const Measurement& each : run) {
    if (!is_ours(each.row)) rivals.emplace(each.row.in_lane("").text(), &each);
  }
  std::vector<Standing> all;
  for (const Measurement& ours : run) {
    if (!is_ours(ours.row)) continue;
    std::vector<Duel> duels;
    const auto [first, last] = rivals.equal_range(ours.row.in_lane("").text());
    for (auto rival = first; rival != last; ++rival) duels.push_back(duel_of(ours, *rival->second));

    const bool has_siblings = ours.row.lane != kOurLane;
    add_duels(all, ours.row.subject + (has_siblings ? ", " + ours.row.lane : ""), duels);
    if (ours.row.subject != kInt8) continue;
    std::erase_if(duels, [](const Duel& duel) { return duel.rival.error != 0; });
    add_duels(all, "int8, exact peers", duels);
  }
  return all;
}

Spread spread(const Standing& standing) {
  std::vector<double> leads;
  leads.reserve(standing.closest.size());
  for (const Duel& duel : standing.closest) leads.push_back(duel.lead.value);
  return {quantile(leads, 0), median(leads), quantile(leads, 1)};
}

}  // namespace qkern::bench::versus
