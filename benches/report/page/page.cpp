// One page that loads nothing. It reads whole without its script, which only sorts and filters.
#include <fmt/format.h>

#include "report/page/parts.hpp"
#include "report/page/run_charts.hpp"

namespace qkern::compare {
namespace html {
namespace {

constexpr std::string_view kControls = R"(<div class="controls" hidden>
<input id="filter" type="search" aria-label="Filter rows"
  placeholder="Filter the charts and the table: q4_k 1t -cold">
<label><input id="grouped" type="checkbox" checked> Group</label>
<a href="#rows"><output id="count"></output></a></div>
)";

std::string paragraphs(const std::vector<std::string>& texts, std::string_view css_class) {
  std::string out;
  for (const std::string& text : texts) {
    out += fmt::format("<p class=\"{}\">{}</p>\n", css_class, escape_html(text));
  }
  return out;
}

std::string draw_context(const Context& context) {
  if (context.empty()) return "";
  std::string out = "<details><summary>Machine, build and unavailable rows</summary><dl>\n";
  for (const auto& [key, value] : context) {
    out += fmt::format("<dt>{}</dt><dd>{}</dd>\n", escape_html(key), escape_html(value));
  }
  return out + "</dl></details>\n";
}

std::string draw_section(const Section& section, Looks& looks) {
  if (section.figures.empty()) return "";
  std::string out =
      fmt::format("<section><h2>{}</h2>\n<p class=\"legend\">{}</p>\n<div class=\"charts\">\n",
                  escape_html(section.title), escape_html(section.legend));
  out += draw_figures(section.figures, looks);
  return out + "</div><button class=\"more\" hidden></button></section>\n";
}

}  // namespace
}  // namespace html

std::string render_html(const Report& report) {
  std::string out = fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<title>{0}</title>\n<style>\n{1}</style></head><body>\n<h1>{0}</h1>\n",
      bench::escape_html(report.title), html::kStyle);
  out += html::draw_answer(report.run);
  out += html::paragraphs(report.notes, "note");
  out += html::paragraphs(report.summary, "summary");
  out += html::draw_context(report.run.context);
  out += html::kControls;
  html::Looks looks;
  for (const html::Section& section : html::chart_run(report.run)) {
    out += html::draw_section(section, looks);
  }
  out += "<h2 id=\"rows\">Rows</h2>\n" + html::paragraphs({report.plot_legend}, "legend");
  out += html::draw_trends(report);
  out += html::draw_table(report);
  return out + fmt::format("<script>\n{}</script>\n</body></html>\n", html::kScript);
}

}  // namespace qkern::compare
