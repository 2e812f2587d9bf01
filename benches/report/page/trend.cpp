// A benchmark's time at each commit.
#include <fmt/format.h>

#include <algorithm>

#include "report/page/chart.hpp"
#include "report/page/parts.hpp"

namespace qkern::compare::html {
namespace {

std::string draw_trend(const Report::Line& line, const Trend& trend,
                       const std::vector<std::string>& commits) {
  namespace svg = bench::svg;
  if (trend.size() - static_cast<std::size_t>(std::ranges::count(trend, std::optional<double>())) <
      kFewestPoints)
    return "";
  constexpr double kLeft = 56, kRight = 290, kTop = 10, kBottom = 100;
  const double highest = std::max_element(trend.begin(), trend.end())->value_or(1);
  const double step = (kRight - kLeft) / static_cast<double>(trend.size() - 1);
  std::string path;
  std::string points;
  for (std::size_t i = 0; i < trend.size(); ++i) {
    const std::optional<double>& time = trend[i];
    if (!time) continue;
    const double x = kLeft + step * static_cast<double>(i);
    const double y = kBottom - (kBottom - kTop) * *time / highest;
    path += fmt::format("{}{:.1f} {:.1f}", i > 0 && trend[i - 1] ? 'L' : 'M', x, y);
    points += svg::dot(x, y, "", commits[i] + ": " + format_time(*time));
  }
  const auto brief = [](const std::string& commit) { return fmt::format("{:.16}", commit); };
  return fmt::format(
      R"(<figure class="{0}"><figcaption data-row="{1}">{1}</figcaption><svg viewBox="0 0 300 120">)"
      R"(<path class="axis" d="M{2} {3}V{4}H{5}"/><path class="line" d="{6}"/>{7}</svg></figure>)"
      "\n",
      class_of(line.tone), escape_html(line.cells[0]), kLeft, kTop, kBottom, kRight, path,
      points + svg::text(kLeft - 7, kTop + 4, "end", format_time(highest)) +
          svg::text(kLeft - 7, kBottom + 4, "end", "0") +
          svg::text(kLeft, kBottom + 15, "start", brief(commits.front())) +
          svg::text(kRight, kBottom + 15, "end", brief(commits.back())));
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
