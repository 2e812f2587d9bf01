// isa/: the main kernels on every tier that this CPU runs. Also the flags that choose and list
// tiers.
#include <fmt/format.h>

#include <array>
#include <iostream>
#include <vector>

#include <qkern/options.hpp>

#include "harness/group.hpp"
#include "suites/model_rows.hpp"

namespace qkern::bench {
namespace {

constexpr std::array<Shape, 3> kShapes{{{1, 1024, 1024}, {8, 512, 512}, {64, 1024, 1024}}};

std::string why_not_supported(Isa isa) {
  return isa_built_in(isa) ? "this CPU or operating system does not support it"
                           : "it is not built in for this architecture";
}

// A kernel at one size: a line of the side-by-side table, and a row for each tier.
struct Case {
  std::string_view kernel;
  std::string size;
  std::function<Row(const std::string& name, Variant variant)> row;
  std::function<bool(Isa isa)> exists = [](Isa) { return true; };

  [[nodiscard]] std::string name_on(Isa isa) const {
    return fmt::format("isa/{}/{}/{}", kernel, isa_name(isa), size);
  }
};

std::vector<Case> all_cases() {
  std::vector<Case> cases;
  for (const ProductKernel& kernel : product_kernels()) {
    for (const Shape shape : kShapes) {
      cases.push_back({kernel.name, shape.name(),
                       [&kernel, shape](const std::string& name, Variant variant) {
                         return kernel.row(name, shape, variant);
                       },
                       std::bind_front(kernel.exists, shape.k)});
    }
  }
  for (const Norm norm : {Norm::layer, Norm::rms}) {
    cases.push_back({norm == Norm::layer ? "layer_norm" : "rms_norm", "64x768",
                     [norm](const std::string& name, Variant variant) {
                       return norm_rows_row(name, norm, 64, 768, variant);
                     }});
  }
  return cases;
}

void add_tier_rows(Registry& registry) {
  const std::vector<Case> cases = all_cases();
  for (const Case& one : cases) {
    for (const Isa isa : all_isas) {
      if (isa_supported(isa) && one.exists(isa))
        registry.add(one.row(one.name_on(isa), {.machine = {.isa = isa}}));
    }
  }
  for (const Isa isa : all_isas) {
    if (isa_supported(isa)) continue;
    std::vector<std::string> names(cases.size());
    std::ranges::transform(cases, names.begin(), [isa](auto& one) { return one.name_on(isa); });
    registry.unavailable(fmt::format("isa/{}", isa_name(isa)), why_not_supported(isa), names);
  }
}

void print_side_by_side(std::span<const Result> results, std::ostream& out) {
  out << fmt::format("\n{:<30}", "Gop/s");
  for (const Isa isa : all_isas) {
    if (isa_supported(isa)) out << fmt::format("{:>14}", isa_name(isa));
  }
  out << '\n';
  for (const Case& one : all_cases()) {
    std::string cells;
    bool any_ran = false;
    for (const Isa isa : all_isas) {
      if (const Result* result = find_result(results, one.name_on(isa))) {
        cells += fmt::format("{:>14.1f}", result->counters.at("items_per_second") * 1e-9);
        any_ran = true;
      } else if (isa_supported(isa)) {
        cells += fmt::format("{:>14}", "-");
      }
    }
    if (any_ran) out << fmt::format("{:<16}{:<14}{}\n", one.kernel, one.size, cells);
  }
}

void choose_isa(const std::string& name) {
  const std::optional<Isa> isa = parse_isa(name);
  if (!isa) {
    std::string known = "automatic";
    for (const Isa each : all_isas) known += fmt::format(", {}", isa_name(each));
    throw UsageError(fmt::format("--isa: unknown instruction set '{}'; choose {}", name, known));
  }
  if (*isa != Isa::automatic && !isa_supported(*isa)) {
    throw UsageError(fmt::format("--isa: cannot use {}: {}", name, why_not_supported(*isa)));
  }
  set_default_isa(*isa == Isa::automatic ? best_isa() : *isa);
}

int list_isas() {
  const Isa chosen = default_isa();
  const auto yes_or_no = [](bool answer) { return answer ? "yes" : "no"; };
  std::cout << fmt::format("{:<14}{:<10}{}\n", "Tier", "Built in", "Supported");
  for (const Isa isa : all_isas) {
    std::cout << fmt::format("{:<14}{:<10}{}{}\n", isa_name(isa), yes_or_no(isa_built_in(isa)),
                             yes_or_no(isa_supported(isa)), isa == chosen ? "        chosen" : "");
  }
  return 0;
}

const Registration kIsa{
    {.name = "isa",
     .flags = {{.name = "--isa",
                .value_name = "NAME",
                .help = "Use this instruction set, not the best or the one in QKERN_ISA",
                .set = choose_isa},
               {.name = "--list-isas",
                .help = "Show which instruction sets are built in, supported and chosen",
                .command = list_isas}},
     .add_rows = add_tier_rows,
     .summarize = print_side_by_side}};

}  // namespace
}  // namespace qkern::bench
