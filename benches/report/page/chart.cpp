#include "report/page/chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include <qkern/format.hpp>

#include "report/page/parts.hpp"

namespace qkern::compare::html {
namespace {

// The plot's edges within a picture of 420 by 280.
constexpr double kChartLeft = 52, kChartRight = 410, kChartTop = 10, kChartBottom = 240;

using bench::svg::Axis;
namespace svg = bench::svg;

std::string draw_axes(const Scatter& chart, const Axis& x, const Axis& y,
                      const std::vector<double>& xs) {
  std::string out;
  for (const double tick : chart.marks_measured_x ? xs : x.ticks()) {
    out += svg::line(x.pixel(tick), kChartTop, x.pixel(tick), kChartBottom, "grid") +
           svg::text(x.pixel(tick), kChartBottom + 15, "middle", fmt::format("{:.5g}", tick));
  }
  for (const double tick : y.ticks()) {
    out += svg::line(kChartLeft, y.pixel(tick), kChartRight, y.pixel(tick), "grid") +
           svg::text(kChartLeft - 6, y.pixel(tick) + 4, "end", fmt::format("{:.5g}", tick));
  }
  return out + svg::text((kChartLeft + kChartRight) / 2, 274, "middle", chart.x.title) +
         "<g transform='rotate(-90)'>" +
         svg::text(-(kChartTop + kChartBottom) / 2, 10, "middle", chart.y.title) + "</g>";
}

// Cut to the plot. A rising line is labelled where it enters, and a flat one where it leaves.
std::string draw_ceiling(const Ceiling& ceiling, const Axis& x, const Axis& y) {
  const std::vector<double> xs = x.ticks();
  const std::vector<double> ys = y.ticks();
  const double from = ceiling.rises ? std::max(xs.front(), ys.front() / ceiling.level) : xs.front();
  const double to = ceiling.rises ? std::min(xs.back(), ys.back() / ceiling.level) : xs.back();
  if (from >= to) return "";
  const auto height = [&](double at) { return y.pixel(ceiling.level * (ceiling.rises ? at : 1)); };
  return svg::line(x.pixel(from), height(from), x.pixel(to), height(to), "ceiling") +
         svg::text(ceiling.rises ? x.pixel(from) + 4 : x.pixel(to) - 2,
                   height(ceiling.rises ? from : to) - 3, ceiling.rises ? "start" : "end",
                   ceiling.label);
}

// Nine colours and four shapes tell 36 series apart, and neighbours differ in both.
constexpr std::size_t kColours = 9;

std::string colour_of(std::size_t series) {
  return fmt::format("colour{}", series % kColours);
}

std::string marker_of(std::size_t series) {
  constexpr std::array kOutlines{"M-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0", "M-3-3h6v6h-6z",
                                 "M0-4.2l4.2 7.5h-8.4z", "M0-4.5l4 4.5l-4 4.5l-4-4.5z"};
  return fmt::format(R"(<path d="{}"/>)", kOutlines[series % kOutlines.size()]);
}

std::string draw_series(const std::vector<Point>& points, std::size_t index, const Axis& x,
                        const Axis& y) {
  std::string marks;
  for (const Point& point : points) {
    const std::string place = fmt::format("{:.1f},{:.1f}", x.pixel(point.x), y.pixel(point.y));
    const std::string stem = point.roof
                                 ? fmt::format(R"(<path class="stem" d="M0 0v{:.1f}h-4h8"/>)",
                                               y.pixel(*point.roof) - y.pixel(point.y))
                                 : "";
    marks += fmt::format(R"svg(<g data-row="{0}" transform="translate({1})"{5}>)svg"
                         "<title>{0}\n{2}</title>{3}{4}</g>\n",
                         escape_html(point.row), place, escape_html(point.detail), stem,
                         marker_of(index), point.hollow ? R"( class="hollow")" : "");
  }
  return fmt::format(R"(<g class="series {}">{}</g>)", colour_of(index), marks);
}

std::string draw_scatter(const Scatter& chart, Looks& looks) {
  std::vector<double> xs;
  std::vector<double> ys;
  for (const auto& [label, points] : chart.series) {
    for (const Point& point : points) {
      xs.push_back(point.x);
      ys.insert(ys.end(), {point.y, point.roof.value_or(point.y)});
    }
  }
  for (const Ceiling& ceiling : chart.ceilings) {
    if (!ceiling.rises) ys.push_back(ceiling.level);
  }
  const Axis x(chart.x.scale, xs, kChartLeft, kChartRight);
  const Axis y(chart.y.scale, ys, kChartBottom, kChartTop);

  std::ranges::sort(xs);
  xs.erase(std::unique(xs.begin(), xs.end()), xs.end());
  std::string picture = draw_axes(chart, x, y, xs);
  for (const Ceiling& ceiling : chart.ceilings) picture += draw_ceiling(ceiling, x, y);
  std::string key;
  for (const auto& [label, points] : chart.series) {
    const std::size_t index = looks.of(label);
    picture += draw_series(points, index, x, y);
    key += fmt::format(R"(<li><svg class="{}" viewBox="-5 -5 10 10">{}</svg>{}</li>)",
                       colour_of(index), marker_of(index), escape_html(label));
  }
  return fmt::format(R"(<svg viewBox="0 0 425 280" role="img">{}</svg><ul class="key">{}</ul>)",
                     picture, key);
}

std::string draw_breakdown(const Breakdown& chart, Looks& looks) {
  std::vector<Breakdown::Part> parts = chart.parts;
  std::ranges::stable_sort(parts, std::greater(), &Breakdown::Part::nanoseconds);
  double total = 0;
  for (const Breakdown::Part& part : parts) total += part.nanoseconds;
  std::string out;
  for (const Breakdown::Part& part : parts) {
    out += fmt::format(
        R"(<span>{}</span><span class="number">{}</span><span class="number">{:.0f}%</span>)"
        R"(<div class="bar {}" style="width: {:.1f}%"></div>)",
        escape_html(part.name), format_time(part.nanoseconds), 100 * part.nanoseconds / total,
        parse_format(part.name) ? colour_of(looks.of(part.name)) : "",
        100 * part.nanoseconds / parts.front().nanoseconds);
  }
  return fmt::format(R"(<div class="breakdown" data-row="{}">{}</div>)", escape_html(chart.row),
                     out);
}

}  // namespace

std::size_t Looks::of(const std::string& label) {
  // A format with other activations than int8 keeps its colour, and changes its marker.
  const bool has_suffix = !parse_format(label) && label.find('_') != std::string::npos;
  if (const auto format = parse_format(has_suffix ? label.substr(0, label.rfind('_')) : label)) {
    return static_cast<std::size_t>(*format) +
           (has_suffix && !label.ends_with("_a8") ? 2 * kColours : 0);
  }
  return others_.try_emplace(label, others_.size()).first->second;
}

std::string draw_figures(const std::vector<Figure>& figures, Looks& looks) {
  std::string out;
  for (const Figure& figure : figures) {
    const auto* scatter = std::get_if<Scatter>(&figure.chart);
    out +=
        fmt::format("<figure><figcaption>{}</figcaption>{}</figure>\n", escape_html(figure.caption),
                    scatter != nullptr ? draw_scatter(*scatter, looks)
                                       : draw_breakdown(std::get<Breakdown>(figure.chart), looks));
  }
  return out;
}

}  // namespace qkern::compare::html
