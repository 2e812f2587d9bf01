#include "runs/records.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <span>
#include <string_view>
#include <unordered_map>

namespace qkern::compare {
namespace {

constexpr std::string_view kMeanSuffix = "_mean";

// The aggregates at the front of `rest`: a mean, then statistics of the same name and iteration
// count, a deviation among them. A benchmark that merely ends in "_mean" has no such company.
std::span<const Records> untyped_aggregates(std::span<const Records> rest) {
  const Records& mean = rest.front();
  if (!mean.name.ends_with(kMeanSuffix)) return {};
  const std::string prefix = mean.name.substr(0, mean.name.size() - kMeanSuffix.size() + 1);
  const auto end = std::ranges::find_if_not(rest, [&](const Records& next) {
    return next.untyped && next.samples.size() == 1 && next.name.starts_with(prefix) &&
           (next.iterations == mean.iterations || next.iterations == 0);
  });
  const std::span<const Records> found(rest.begin(), end);
  const bool has_deviation = std::ranges::count(found, prefix + "stddev", &Records::name) > 0;
  return has_deviation ? found : std::span<const Records>();
}

Row from_aggregates(const Records& records, const std::string& source) {
  const std::map<std::string, Row>& aggregates = records.aggregates;
  auto center = aggregates.find("median");
  if (center == aggregates.end()) center = aggregates.find("mean");
  if (center == aggregates.end()) {
    throw InputError(source, "'" + records.name + "' has no samples, median or mean");
  }
  Row row = checked(center->second);
  row.name = records.name;
  if (!row.measured()) return row;
  row.samples = static_cast<std::size_t>(std::clamp(records.repetitions, 1.0, 1e9));
  row.timed_ns = std::numeric_limits<double>::infinity();  // aggregates count no iterations
  const auto deviation = aggregates.find("stddev");
  if (deviation != aggregates.end() && deviation->second.time_ns > 0) {
    row.spread = deviation->second.time_ns / row.time_ns;
  }
  return row;
}

}  // namespace

Row failed_row(const std::string& name, const std::string& message) {
  Row row;
  row.name = name;
  row.state = Row::State::failed;
  row.message = message;
  return row;
}

Row checked(const Row& row) {
  // Beyond these bounds a ratio of two times could overflow.
  if (!row.measured() || (row.time_ns > 1e-100 && row.time_ns < 1e100)) return row;
  return failed_row(row.name, fmt::format("the time is {}", row.time_ns));
}

void gather_untyped_aggregates(std::vector<Records>& all) {
  std::vector<Records> gathered;
  std::unordered_map<std::string, std::size_t> positions;
  const auto records_named = [&](const std::string& name) -> Records& {
    const auto [position, is_new] = positions.try_emplace(name, gathered.size());
    if (is_new) gathered.push_back({name});
    return gathered[position->second];
  };
  for (std::span<Records> rest = all; !rest.empty();) {
    const std::span<const Records> aggregates = untyped_aggregates(rest);
    const std::string name = rest.front().name;
    if (aggregates.empty()) records_named(name) = std::move(rest.front());
    for (const Records& aggregate : aggregates) {
      const std::string owner = name.substr(0, name.size() - kMeanSuffix.size());
      records_named(owner).aggregates[aggregate.name.substr(owner.size() + 1)] =
          aggregate.samples.front();
    }
    rest = rest.subspan(std::max<std::size_t>(aggregates.size(), 1));
  }
  all = std::move(gathered);
}

Row combine(const Records& records, const std::string& source) {
  if (records.failure) return *records.failure;
  if (records.repeated) return ambiguous_row(records.name);
  if (records.samples.empty()) return from_aggregates(records, source);
  std::vector<const Row*> samples;
  samples.reserve(records.samples.size());
  for (const Row& sample : records.samples) samples.push_back(&sample);
  Row row = merge(samples);
  if (row.measured()) row.samples = std::max<std::size_t>(row.samples, 1);
  return row;
}

}  // namespace qkern::compare
