// A benchmark's time at each commit.
#include <fmt/format.h>

#include <algorithm>

#include "compare/html/parts.hpp"

namespace qkern::compare::html {
namespace {

std::string draw_trend(const Report::Line& line, const Trend& trend,
                       const std::vector<std::string>& commits) {
  constexpr double kLeft = 56, kRight = 290, kTop = 10, kBottom = 100;
  const double highest = std::max_element(trend.begin(), trend.end())->value_or(1);
  const double step =
      (kRight - kLeft) / static_cast<double>(std::max<std::size_t>(trend.size() - 1, 1));
  std::string path;
  std::string points;
  for (std::size_t i = 0; i < trend.size(); ++i) {
    const std::optional<double>& time = trend[i];
    if (!time) continue;
    const double x = kLeft + step * static_cast<double>(i);
    const double y = kBottom - (kBottom - kTop) * *time / highest;
    path += fmt::format("{}{:.1f} {:.1f}", i > 0 && trend[i - 1] ? 'L' : 'M', x, y);
    points += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3"><title>{}: {}</title></circle>)",
                          x, y, escape_html(commits[i]), format_time(*time));
  }
  const auto label = [](double x, double y, const char* anchor, const std::string& text) {
    return fmt::format(R"(<text x="{}" y="{}" text-anchor="{}">{}</text>)", x, y, anchor,
                       escape_html(fmt::format("{:.16}", text)));
  };
  return fmt::format(
      R"(<figure class="{}"><figcaption data-row="{}">{}</figcaption><svg viewBox="0 0 300 120">)"
      R"(<path class="axis" d="M{} {}V{}H{}"/><path class="line" d="{}"/>{}{}{}{}{}</svg></figure>)"
      "\n",
      class_of(line.tone), escape_html(line.cells[0]), escape_html(line.cells[0]), kLeft, kTop,
      kBottom, kRight, path, points,
      label(kLeft - 7, kTop + 4, "end", path.empty() ? "" : format_time(highest)),
      label(kLeft - 7, kBottom + 4, "end", "0"),
      label(kLeft, kBottom + 15, "start", commits.front()),
      label(kRight, kBottom + 15, "end", commits.size() > 1 ? commits.back() : ""));
}

}  // namespace

std::string draw_trends(const Report& report) {
  std::string figures;
  for (const Report::Line& line : report.lines) {
    if (const auto* trend = std::get_if<Trend>(&line.plot)) {
      figures += draw_trend(line, *trend, report.commits);
    }
  }
  return figures.empty() ? "" : "<div class=\"trends\">\n" + figures + "</div>\n";
}

}  // namespace qkern::compare::html
