#include "report/page/run_charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>

#include "report/page/parts.hpp"

namespace qkern::compare::html {
namespace {

// A measured row with a rate of operations.
struct Rated {
  const Row* row;
  double gops;
  std::optional<RowName> product;

  Point at(double x, double y) const {
    std::string detail = fmt::format("{:.4g} Gop/s, {}", gops, format_time(row->time_ns));
    if (row->error) detail += fmt::format(", error {:.1e}", *row->error);
    if (const auto share = row->counter("roofline")) {
      detail += fmt::format(", {:.0f}% of its roof", 100 * *share);
    }
    return {row->name, x, y, detail};
  }
};

std::vector<Rated> rated_rows(const Run& run) {
  std::vector<Rated> rows;
  for (const Row& row : run.rows) {
    const double gops = row.items_per_second.value_or(0) * 1e-9;
    if (row.measured() && is_drawable(gops)) {
      rows.push_back({&row, gops, product_named(row.name)});
    }
  }
  return rows;
}

// Rows that belong on one chart, and the label of each there: the lanes of one format, or where
// only qkern runs, the formats that take the same activations.
struct Rivalry {
  std::string scope;
  std::string label;
};

Rivalry rivalry_of(const RowName& name) {
  if (!name.lane.empty()) return {name.group + "/" + name.subject, name.lane};
  for (const std::string_view activations : {"_a8", "_f32"}) {
    if (!name.subject.ends_with(activations)) continue;
    return {fmt::format("{}/*{}", name.group, activations),
            name.subject.substr(0, name.subject.size() - activations.size())};
  }
  return {name.group, name.subject};
}

std::string caption_of(const std::string& scope, const std::string& mode, const std::string& size) {
  return fmt::format("{}, {}{}{}", scope, mode, mode.empty() ? "" : ", ", size);
}

// Scatter charts by caption. 8x64x64 comes before 32x64x64.
class ChartSet {
 public:
  explicit ChartSet(Scatter blank) : blank_(std::move(blank)) {}

  Scatter& operator[](const std::string& caption) {
    return charts_.try_emplace(caption, blank_).first->second;
  }

  std::vector<Figure> figures() const {
    std::vector<Figure> figures;
    for (const auto& [caption, chart] : charts_) {
      std::size_t points = 0;
      std::set<double> xs;
      for (const auto& [label, series] : chart.series) {
        points += series.size();
        for (const Point& point : series) xs.insert(point.x);
      }
      if (points >= kFewestPoints && (xs.size() > 1 || !chart.marks_measured_x))
        figures.push_back({caption, chart});
    }
    return figures;
  }

 private:
  struct NumbersByValue {
    bool operator()(const std::string& a, const std::string& b) const {
      const int order = strverscmp(a.c_str(), b.c_str());
      return order == 0 ? a < b : order < 0;
    }
  };

  Scatter blank_;
  std::map<std::string, Scatter, NumbersByValue> charts_;
};

// The peaks of the ceiling/ rows, which are bandwidths where their names start with "read_".
std::vector<Ceiling> ceilings_of(const Run& run, bool several_threads) {
  constexpr std::string_view kPrefix = "ceiling/";
  std::vector<Ceiling> ceilings;
  for (const Row& row : run.rows) {
    const double peak = row.counter("peak_per_second").value_or(0) * 1e-9;
    if (!row.name.starts_with(kPrefix) || !is_drawable(peak)) continue;
    if (has_own_clock(row.name) != several_threads) continue;
    const std::string label =
        row.name.substr(kPrefix.size(), row.name.find('/', kPrefix.size()) - kPrefix.size());
    ceilings.push_back({label, peak, label.starts_with("read_")});
  }
  return ceilings;
}

Section roofline_section(const Run& run, const std::vector<Rated>& rows) {
  ChartSet charts({{"Operations a byte", Scale::powers_of_two}, {"Gop/s", Scale::powers_of_two}});
  const std::array ceilings{ceilings_of(run, false), ceilings_of(run, true)};
  for (const Rated& rated : rows) {
    const Row& row = *rated.row;
    const double share = row.counter("roofline").value_or(0);
    const double bandwidth = row.bytes_per_second.value_or(0) * 1e-9;
    if (!is_drawable(share) || !is_drawable(bandwidth)) continue;

    const bool threaded = has_own_clock(row.name);
    const std::string group = row.name.substr(0, row.name.find('/'));
    const Rivalry rivalry = rated.product ? rivalry_of(*rated.product) : Rivalry{"", group};
    // The ceilings are the CPU's, on one thread or on all, in the tier that the run used.
    const bool elsewhere = group == "gpu" || group == "isa";
    const std::string scope = rated.product ? rivalry.scope : elsewhere ? group : "kernels";
    Scatter& chart = charts[group == "gpu" ? scope
                            : threaded     ? scope + ", several threads"
                                           : scope + ", one thread"];
    if (!elsewhere) chart.ceilings = ceilings[threaded ? 1 : 0];
    Point point = rated.at(rated.gops / bandwidth, rated.gops);
    point.roof = rated.gops / share;
    chart.series[rivalry.label].push_back(point);
  }
  return {
      "Roofline",
      "Each stem ends at the row's own roof: what its multiply instruction, and the cache or "
      "memory that holds its data, allow. Dashed lines are the run's ceiling/ rows, if it has any.",
      charts.figures()};
}

Section batch_section(const std::vector<Rated>& rows) {
  ChartSet charts({{"m, rows of activations", Scale::powers_of_two}, {"Gop/s"}, true});
  for (const Rated& rated : rows) {
    if (!rated.product) continue;
    const RowName& name = *rated.product;
    const Rivalry rivalry = rivalry_of(name);
    charts[caption_of(rivalry.scope, name.mode.name(),
                      fmt::format("weights {}x{}", name.shape.n, name.shape.k))]
        .series[rivalry.label]
        .push_back(rated.at(static_cast<double>(name.shape.m), rated.gops));
  }
  return {"Speed against m", "Decoding is at the left and prefill at the right. Higher is faster.",
          charts.figures()};
}

Section error_section(const std::vector<Rated>& rows) {
  ChartSet charts({{"Gop/s"}, {"Relative error", Scale::powers_of_ten}});
  for (const Rated& rated : rows) {
    const double error = rated.row->error.value_or(0);
    if (!rated.product || !is_drawable(error)) continue;
    const RowName& name = *rated.product;
    const bool raced = !name.lane.empty();
    charts[caption_of(raced ? name.group + "/" + name.subject : name.group, name.mode.name(),
                      name.shape.name())]
        .series[raced ? name.lane : name.subject]
        .push_back(rated.at(rated.gops, error));
  }
  return {"Error against speed",
          "Down and to the right is better. The error is the kernel's, against double precision on "
          "the same weights, not that of quantizing them. Exact rows have no place on this scale.",
          charts.figures()};
}

Section recipe_section(const Run& run) {
  const std::vector<bench::Recipe> recipes = recipes_of(run);
  Section section{
      "Quality against speed",
      "Down and to the right is better. A hollow mark is beaten: another recipe is both "
      "faster and nearer the reference.",
      {}};
  for (std::size_t phase = 0; phase < bench::kRecipePhases.size(); ++phase) {
    Scatter chart{{"Tokens a second"}, {"KL divergence from the reference", Scale::powers_of_ten}};
    for (const bench::Recipe& recipe : recipes) {
      const double speed = recipe.speeds.at(phase).value_or(bench::Estimate{}).value;
      if (!is_drawable(speed)) continue;
      const bench::Recipe* rival = rival_that_beats(recipe, recipes, phase);
      const std::string row =
          fmt::format("recipes/{}/{}", recipe.name, bench::kRecipePhases.at(phase));
      const auto timed = std::ranges::find_if(
          run.rows, [&](const Row& each) { return each.name.starts_with(row); });
      // The reference's own twin has no place on this scale but its floor.
      chart.series[recipe.name].push_back(
          {.row = timed->name,
           .x = speed,
           .y = std::clamp(recipe.kl_divergence(), 1e-6, 1e6),
           .detail =
               fmt::format("{:.3g} tokens/s, KL divergence {:.2g}{}", speed, recipe.kl_divergence(),
                           rival != nullptr ? ", beaten by " + rival->name : ""),
           .hollow = rival != nullptr});
    }
    if (chart.series.size() > 1)
      section.figures.push_back({phase == 0 ? "On a prompt" : "Decoding", chart});
  }
  return section;
}

Section time_section(const Run& run) {
  constexpr std::string_view kPrefix = "time_share_";
  Section section{
      "Where a model's time goes",
      "One iteration of a row: by step for the whole model, and by format for its products alone.",
      {}};
  for (const Row& row : run.rows) {
    Breakdown breakdown{row.name};
    for (const auto& [counter, share] : row.counters) {
      if (!row.measured() || !counter.starts_with(kPrefix) || !is_drawable(share)) continue;
      breakdown.parts.push_back({counter.substr(kPrefix.size()), share * row.time_ns});
    }
    if (breakdown.parts.size() >= kFewestPoints) section.figures.push_back({row.name, breakdown});
  }
  return section;
}

}  // namespace

std::vector<bench::Recipe> recipes_of(const Run& run) {
  std::vector<bench::Recipe> recipes;
  for (const Row& row : run.rows) {
    if (row.measured()) add_recipe_row(recipes, row.name, row.counters, row.spread, row.samples);
  }
  return recipes;
}

std::vector<Section> chart_run(const Run& run) {
  const std::vector<Rated> rows = rated_rows(run);
  return {recipe_section(run), time_section(run), batch_section(rows), roofline_section(run, rows),
          error_section(rows)};
}

}  // namespace qkern::compare::html
