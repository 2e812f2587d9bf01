#include <fmt/format.h>

#include "report/page/parts.hpp"
#include "report/page/run_charts.hpp"
#include "report/standings.hpp"

namespace qkern::compare::html {
namespace {

// Empty if it has only its heading.
std::string draw_plain_table(const char* title, const bench::Table& table) {
  if (table.size() == 1) return "";
  std::string out = fmt::format(R"(<h2>{}</h2><div class="scroll"><table class="answer">)", title);
  for (const std::vector<std::string>& cells : table) {
    out += "<tr>";
    for (const std::string& cell : cells) {
      out +=
          fmt::format("<{0}>{1}</{0}>", &cells == &table.front() ? "th" : "td", escape_html(cell));
    }
    out += "</tr>\n";
  }
  return out + "</table></div>\n";
}

// From a name such as gguf/forward_a8/2t/decode or gpu/gguf/products_f32/512.
std::string describe_work(std::string_view size) {
  if (size == "decode") return "The whole model, decoding";
  if (size == "prefill") return "The whole model, on a prompt";
  return fmt::format("Its matrix products alone, {} token{} at once", size, size == "1" ? "" : "s");
}

// A line for each kind of work, and a column for each kind of activations and count of threads.
bench::Table tokens_table(const Run& run) {
  bench::Grid grid("");
  for (const bool whole_model : {true, false}) {
    for (const Row& row : run.rows) {
      const std::optional<double> tokens = row.counter("tokens_per_second");
      const std::vector<std::string_view> parts = bench::split(row.name, '/');
      if (!tokens || parts.size() < 4 || parts[0] == "recipes" ||
          parts[1].starts_with("forward_") != whole_model)
        continue;
      const bool on_gpu = parts[0] == "gpu";
      const std::string_view threads = parts[2].substr(0, parts[2].size() - 1);
      const std::string where =
          on_gpu ? "GPU" : fmt::format("{} thread{}", threads, threads == "1" ? "" : "s");
      grid.set(
          describe_work(parts[3]),
          fmt::format("{} activations, {}", parts[on_gpu ? 2 : 1].ends_with("_a8") ? "int8" : "f32",
                      where),
          (row.counter("left_out_share") > 0.0 ? "at most " : "") + bench::three_digits(*tokens));
    }
  }
  return grid.table();
}

}  // namespace

std::string draw_answer(const Run& run) {
  namespace versus = bench::versus;
  return draw_plain_table("Recipes, with speeds in tokens a second",
                          recipe_table(recipes_of(run))) +
         draw_plain_table("Tokens a second", tokens_table(run)) +
         draw_plain_table("qkern's speed over the fastest rival's",
                          versus::table_of_leads(versus::standings(versus::measurements_of(run))));
}

}  // namespace qkern::compare::html
