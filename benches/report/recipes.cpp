#include "report/recipes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "support/text.hpp"

namespace qkern::bench {
namespace {

// The margin has as many decimals as the value's three digits.
std::string with_margin(double value, double margin) {
  const int decimals =
      value > 0 ? std::clamp(2 - static_cast<int>(std::floor(std::log10(value))), 0, 5) : 0;
  const std::string text = fmt::format("{:.{}f}", value, decimals);
  return std::isfinite(margin) ? fmt::format("{} ±{:.{}f}", text, margin, decimals) : text;
}

std::string quality_cell(const Recipe& recipe, const std::string& counter, double factor = 1) {
  const auto& counters = recipe.counters;
  const double value = counters.at(counter);
  const auto low = counters.find(counter + "_low");
  const auto high = counters.find(counter + "_high");
  const bool is_bounded = low != counters.end() && high != counters.end();
  return with_margin(
      factor * value,
      is_bounded ? factor * std::max(value - low->second, high->second - value) : INFINITY);
}

// Up to a dash, so that MODEL-Q4_0 and MODEL-Q4_1 keep their Q4.
void drop_shared_start(std::vector<Recipe>& recipes) {
  std::string start = recipes[0].name;
  for (const Recipe& recipe : recipes) {
    start.erase(std::ranges::mismatch(start, recipe.name.substr(0, recipe.name.size() - 1)).in1,
                start.end());
  }
  for (Recipe& recipe : recipes) recipe.name.erase(0, start.rfind('-') + 1);
}

}  // namespace

void add_recipe_row(std::vector<Recipe>& recipes, const std::string& name,
                    const std::map<std::string, double>& counters, double spread,
                    std::size_t samples) {
  const std::vector<std::string_view> parts = split(name, '/');
  if (parts.size() < 3 || parts[0] != "recipes" || parts[1].empty()) return;
  const auto* const phase = std::ranges::find(kRecipePhases, parts[2]);
  const std::array needed{"tokens_per_second", "file_bytes", "perplexity", "kl_from_reference",
                          "top1_with_reference"};
  if (phase == kRecipePhases.end() || !std::ranges::all_of(needed, [&](const char* counter) {
        return counters.contains(counter);
      })) {
    return;
  }
  auto recipe = std::ranges::find(recipes, parts[1], &Recipe::name);
  if (recipe == recipes.end()) recipe = recipes.insert(recipe, {std::string(parts[1]), counters});
  const double speed = counters.at("tokens_per_second");
  const auto count = static_cast<double>(samples);
  recipe->speeds.at(static_cast<std::size_t>(phase - kRecipePhases.begin())) = {
      speed, samples > 1 ? speed * spread * t_critical_value(0.05, count - 1) / std::sqrt(count)
                         : INFINITY};
}

const Recipe* rival_that_beats(const Recipe& recipe, std::span<const Recipe> all,
                               std::size_t phase) {
  const std::optional<Estimate>& own = recipe.speeds.at(phase);
  const Recipe* fastest = nullptr;
  double highest = 0;
  for (const Recipe& rival : all) {
    const std::optional<Estimate>& speed = rival.speeds.at(phase);
    if (!own || !speed || rival.kl_divergence() >= recipe.kl_divergence()) continue;
    // A single sample has no margin to go by.
    const double margin = std::hypot(own->margin, speed->margin);
    if (speed->value <= std::max(highest, own->value + (std::isfinite(margin) ? margin : 0)))
      continue;
    fastest = &rival;
    highest = speed->value;
  }
  return fastest;
}

Table recipe_table(std::vector<Recipe> recipes) {
  Table table{
      {"Recipe", "MB", "Prompt", "Decoding", "Perplexity", "KL divergence", "Top-1, %", "Beaten"}};
  if (recipes.empty()) return table;
  std::ranges::stable_sort(recipes, {},
                           [](const Recipe& recipe) { return recipe.counters.at("file_bytes"); });
  drop_shared_start(recipes);
  for (const Recipe& recipe : recipes) {
    std::vector<std::string> line{recipe.name,
                                  three_digits(recipe.counters.at("file_bytes") * 1e-6)};
    std::vector<std::string> defeats;
    for (std::size_t phase = 0; phase < kRecipePhases.size(); ++phase) {
      const std::optional<Estimate>& speed = recipe.speeds.at(phase);
      line.push_back(speed ? with_margin(speed->value, speed->margin) : "-");
      if (const Recipe* rival = rival_that_beats(recipe, recipes, phase)) {
        defeats.push_back(
            fmt::format("{} by {}", phase == 0 ? "on prompts" : "in decoding", rival->name));
      }
    }
    line.insert(line.end(),
                {quality_cell(recipe, "perplexity"), quality_cell(recipe, "kl_from_reference"),
                 quality_cell(recipe, "top1_with_reference", 100),
                 fmt::format("{}", fmt::join(defeats, ", "))});
    table.push_back(line);
  }
  return table;
}

}  // namespace qkern::bench
