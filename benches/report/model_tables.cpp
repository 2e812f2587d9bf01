#include <fmt/format.h>

#include <ostream>

#include "report/run_tables.hpp"
#include "support/text.hpp"
#include "workloads/model_file.hpp"
#include "workloads/tensor_roles.hpp"

namespace qkern::bench {
namespace {

std::string describe_experts(const ModelPlan& plan) {
  for (const GgufTensor* tensor : plan.tensors()) {
    if (!TensorName(tensor->name).holds_experts()) continue;
    return fmt::format(", with {} of {} experts a token", plan.matrices_used(*tensor),
                       tensor->matrices);
  }
  return "";
}

void add_products_column(Grid& grid, const std::string& column, const Result& row, bool partial) {
  grid.set(partial ? "Tokens a second, at most" : "Tokens a second", column,
           three_digits(row.counters.at("tokens_per_second")));
  grid.set("Share of the roofline", column, percent(row.counters.at("roofline")));
  for (const auto& [counter, title] :
       {std::pair{"roofline_", "  {}"}, {"time_share_", "Share of the time in {}"}}) {
    for (const Format format : all_formats) {
      const auto found = row.counters.find(counter + std::string(format_name(format)));
      if (found == row.counters.end()) continue;
      grid.set(fmt::format(fmt::runtime(title), format_name(format)), column,
               percent(found->second));
    }
  }
}

}  // namespace

std::string describe_left_out(const ModelPlan& plan) {
  std::string text;
  for (const auto& [what, tensors, byte_share] : plan.left_out()) {
    text +=
        fmt::format("{}{} ({} tensor{}, {:.3g}% of the matrices' bytes)", text.empty() ? "" : ", ",
                    what, tensors, tensors == 1 ? "" : "s", 100 * byte_share);
  }
  return text;
}

void print_model_tables(std::span<const Result> results, std::ostream& out) {
  const ModelPlan& plan = user_model()->plan();
  const std::string left_out = describe_left_out(plan);
  Grid matrices("Gop/s of one matrix");
  Grid products("Activations/threads/batch");
  for (const Result& row : results) {
    const std::optional<RowName> name = RowName::parse(row.name);
    if (!name || name->group != "gguf" || row.samples_ns.empty()) continue;
    const std::size_t last_word = name->subject.rfind('_');
    const auto [m, n, k] = name->shape;
    const std::string column =
        fmt::format("{}/{}/{}", name->subject.substr(last_word + 1), name->mode.name(), m);
    if (n == 0) {
      add_products_column(products, column, row, !left_out.empty());
    } else {
      matrices.set(fmt::format("  {} {}x{}", name->subject.substr(0, last_word), n, k), column,
                   three_digits(row.counters.at("items_per_second") * 1e-9));
    }
  }
  out << matrices.text();
  if (products.table().size() > 1) {
    out << '\n'
        << wrap(fmt::format("{}: the matrix products alone, {} a token{}",
                            escape_controls(user_model()->file().path().filename().string()),
                            plan.products(1).size(), describe_experts(plan)));
  }
  out << products.text();
  if (!left_out.empty()) out << '\n' << wrap("Left out: " + left_out);
}

}  // namespace qkern::bench
