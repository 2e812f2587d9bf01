#include "gguf/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ostream>
#include <utility>
#include <vector>

#include "support/columns.hpp"
#include "support/text.hpp"
#include "workloads/format_rows.hpp"
#include "workloads/model_file.hpp"
#include "workloads/tensor_roles.hpp"

namespace qkern::bench {
namespace {

constexpr std::string_view kProductsPrefix = "gguf/products_";

using Lines = std::vector<std::vector<std::string>>;

// Interleaved rows finish in any order. This one puts "a8/2t/8" before "a8/16t/1" and "f32/1t/1".
struct ShorterPartsFirst {
  bool operator()(std::string_view left, std::string_view right) const {
    const auto differ =
        static_cast<std::size_t>(std::ranges::mismatch(left, right).in1 - left.begin());
    const auto part_end = [differ](std::string_view name) {
      return std::min(name.find('/', differ), name.size());
    };
    return std::pair(part_end(left), left) < std::pair(part_end(right), right);
  }
};

std::string three_figures(double value) {
  return fmt::format("{:.{}f}", value, value < 10 ? 2 : value < 100 ? 1 : 0);
}

// A wide table goes on below, with its first column again.
void print_table(const Lines& lines, std::ostream& out) {
  constexpr std::size_t kPageWidth = 120;
  const auto text_of = [&](std::size_t first, std::size_t end) {
    Lines part;
    for (const auto& line : lines) {
      part.push_back({line[0]});
      for (std::size_t column = first; column < end; ++column) part.back().push_back(line[column]);
    }
    std::vector<Align> alignment(end - first + 1, Align::right);
    alignment.front() = Align::left;
    return align_columns(part, alignment);
  };
  const std::size_t columns = lines.front().size();
  for (std::size_t first = 1, end = 2; first < columns; first = end++) {
    while (end < columns && text_of(first, end + 1).find('\n') <= kPageWidth) ++end;
    out << '\n' << text_of(first, end);
  }
}

// A line for each format and shape, and a column for each of "a8/1t_hot/32" and its like.
Lines matrices_table(const ModelPlan& plan, std::span<const Result> results) {
  std::map<std::string, std::map<const MatrixKind*, double>, ShorterPartsFirst> rates;
  for (const MatrixKind& kind : plan.kinds()) {
    for (const Activations activations : activations_for(kind.format)) {
      const std::string prefix = fmt::format("gguf/{}/", kernel_name(kind.format, activations));
      const std::string suffix = fmt::format("x{}x{}", kind.rows, kind.cols);
      for (const Result& row : results) {
        if (!row.name.starts_with(prefix) || !row.name.ends_with(suffix)) continue;
        if (!row.failure.empty()) continue;
        const std::string column = fmt::format(
            "{}/{}", activations_name(activations),
            row.name.substr(prefix.size(), row.name.size() - prefix.size() - suffix.size()));
        rates[column][&kind] = row.counters.at("items_per_second") * 1e-9;
      }
    }
  }
  Lines lines{{"Gop/s of one matrix"}};
  for (const auto& [column, by_kind] : rates) lines[0].push_back(column);
  for (const MatrixKind& kind : plan.kinds()) {
    lines.push_back({fmt::format("  {} {}x{}", format_name(kind.format), kind.rows, kind.cols)});
    for (const auto& [column, by_kind] : rates) {
      lines.back().push_back(by_kind.contains(&kind) ? three_figures(by_kind.at(&kind)) : "-");
    }
  }
  return lines;
}

// A column for each row of products.
Lines products_table(std::span<const Result* const> rows, bool partial) {
  Lines lines;
  const auto add_line = [&](std::string title, const auto& cell_of) {
    lines.push_back({std::move(title)});
    for (const Result* row : rows) lines.back().push_back(cell_of(*row));
  };
  const auto add_percentages = [&](std::string title, const std::string& counter) {
    add_line(std::move(title), [&](const Result& row) {
      return fmt::format("{:.0f}%", 100 * row.counters.at(counter));
    });
  };
  const auto add_by_format = [&](const std::string& counter) {
    for (const Format format : all_formats) {
      const std::string name(format_name(format));
      if (rows[0]->counters.contains(counter + name)) add_percentages("  " + name, counter + name);
    }
  };
  const auto blank = [](const Result& /*row*/) { return ""; };

  add_line("Activations/threads/batch",
           [](const Result& row) { return row.name.substr(kProductsPrefix.size()); });
  add_line(partial ? "Tokens a second, at most" : "Tokens a second",
           [](const Result& row) { return three_figures(row.counters.at("tokens_per_second")); });
  add_line("Share of the time", blank);
  add_by_format("time_share_");
  add_percentages("Share of the roofline", "roofline");
  add_by_format("roofline_");
  return lines;
}

std::string describe_experts(const ModelPlan& plan) {
  for (const GgufTensor* tensor : plan.tensors()) {
    if (!TensorName(tensor->name).stem.ends_with("_exps")) continue;
    return fmt::format(", with {} of {} experts a token", plan.matrices_used(*tensor),
                       tensor->matrices);
  }
  return "";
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

void print_model_summary(std::span<const Result> results, std::ostream& out) {
  const ModelPlan& plan = user_model()->plan();
  const std::string left_out = describe_left_out(plan);
  std::vector<const Result*> rows;
  for (const Result& row : results) {
    if (row.name.starts_with(kProductsPrefix) && row.failure.empty()) rows.push_back(&row);
  }
  std::ranges::sort(rows, ShorterPartsFirst{}, &Result::name);

  print_table(matrices_table(plan, results), out);
  if (!rows.empty()) {
    out << fmt::format("\n{}: the matrix products alone, {} a token{}\n",
                       escape_controls(user_model()->file().path().filename().string()),
                       plan.products(1).size(), describe_experts(plan));
    print_table(products_table(rows, !left_out.empty()), out);
  }
  if (!left_out.empty()) out << "\nLeft out: " << left_out << '\n';
}

}  // namespace qkern::bench
