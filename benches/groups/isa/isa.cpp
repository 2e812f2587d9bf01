// isa/: the main kernels on every tier that this CPU runs. Also the flags that choose and list
// tiers.
#include <fmt/format.h>

#include <array>
#include <iostream>
#include <map>
#include <vector>

#include <qkern/options.hpp>

#include "harness/group.hpp"
#include "report/run_tables.hpp"
#include "workloads/random_rows.hpp"

namespace qkern::bench {
namespace {

constexpr std::array<Shape, 3> kShapes{{{1, 1024, 1024}, {8, 512, 512}, {64, 1024, 1024}}};

std::string why_not_supported(Isa isa) {
  return isa_built_in(isa) ? "this CPU or operating system does not support it"
                           : "it is not built in for this architecture";
}

void add_tier_rows(Registry& registry) {
  std::map<Isa, std::vector<std::string>> missing;
  const auto on_each_tier = [&](const auto& name_on, const auto& add) {
    for (const Isa isa : all_isas) {
      if (isa_supported(isa)) {
        add(isa);
      } else {
        missing[isa].push_back(name_on(isa));
      }
    }
  };
  for (const ProductKernel& kernel : product_kernels()) {
    for (const Shape shape : kShapes) {
      const auto row_on = [&](Isa isa) {
        return RowName{
            "isa", kernel.name, std::string(isa_name(isa)), {Mode::kUnsaid, Cache::unsaid}, shape};
      };
      on_each_tier([&](Isa isa) { return row_on(isa).text(); },
                   [&](Isa isa) {
                     if (kernel.exists(shape.k, isa)) registry.add(kernel.row(row_on(isa), isa));
                   });
    }
  }
  for (const Norm norm : {Norm::layer, Norm::rms}) {
    const auto name_on = [&](Isa isa) {
      return fmt::format("isa/{}_norm/{}/64x768", norm == Norm::layer ? "layer" : "rms",
                         isa_name(isa));
    };
    on_each_tier(name_on,
                 [&](Isa isa) { registry.add(norm_rows_row(name_on(isa), norm, 64, 768, {isa})); });
  }
  for (const auto& [isa, names] : missing) {
    registry.unavailable(fmt::format("isa/{}", isa_name(isa)), why_not_supported(isa), names);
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
     .summarize = print_tiers_side_by_side}};

}  // namespace
}  // namespace qkern::bench
