#include "compare/html/chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "compare/html/parts.hpp"

namespace qkern::compare::html {
namespace {

// The plot's edges within a picture of 420 by 280.
constexpr double kChartLeft = 52, kChartRight = 410, kChartTop = 10, kChartBottom = 240;
constexpr double kMostTicks = 7;

// Maps values to pixels, over a range that ends on ticks.
class Axis {
 public:
  Axis(Scale scale, const std::vector<double>& values, double first_pixel, double last_pixel)
      : scale_(scale), first_pixel_(first_pixel), last_pixel_(last_pixel) {
    const auto [least, most] = std::ranges::minmax(values);
    if (scale == Scale::from_zero) {
      const double decade = std::pow(10, std::floor(std::log10(most / kMostTicks)));
      for (const double multiple : {10, 5, 2, 1}) {
        if (most / (multiple * decade) <= kMostTicks) step_ = multiple * decade;
      }
    } else {
      low_ = std::floor(linear(least));
      step_ = std::max(1.0, std::ceil((linear(most) - low_) / (kMostTicks + 2)));
    }
    steps_ = std::max(1, static_cast<int>(std::ceil((linear(most) - low_) / step_)));
  }

  double pixel(double value) const {
    return std::lerp(first_pixel_, last_pixel_, (linear(value) - low_) / (step_ * steps_));
  }

  std::vector<double> ticks() const {
    std::vector<double> values;
    for (int i = 0; i <= steps_; ++i) {
      const double at = low_ + step_ * i;
      values.push_back(scale_ == Scale::from_zero ? at : std::pow(base(), at));
    }
    return values;
  }

 private:
  double base() const { return scale_ == Scale::powers_of_two ? 2 : 10; }

  double linear(double value) const {
    if (scale_ == Scale::from_zero) return value;
    return scale_ == Scale::powers_of_two ? std::log2(value) : std::log10(value);
  }

  Scale scale_;
  double first_pixel_;
  double last_pixel_;
  double low_ = 0;
  double step_ = 1;
  int steps_ = 1;
};

std::string draw_axes(const Scatter& chart, const Axis& x, const Axis& y) {
  std::string out;
  for (const double tick : x.ticks()) {
    out += fmt::format(R"(<path class="grid" d="M{0:.1f} {1}V{2}"/>)"
                       R"(<text x="{0:.1f}" y="{3}" text-anchor="middle">{4:.5g}</text>)",
                       x.pixel(tick), kChartTop, kChartBottom, kChartBottom + 15, tick);
  }
  for (const double tick : y.ticks()) {
    out += fmt::format(R"(<path class="grid" d="M{1} {0:.1f}H{2}"/>)"
                       R"(<text x="{3}" y="{0:.1f}" dy="4" text-anchor="end">{4:.5g}</text>)",
                       y.pixel(tick), kChartLeft, kChartRight, kChartLeft - 6, tick);
  }
  return out +
         fmt::format(
             R"(<text x="{}" y="274" text-anchor="middle">{}</text>)"
             R"svg(<text transform="rotate(-90)" x="{}" y="10" text-anchor="middle">{}</text>)svg",
             (kChartLeft + kChartRight) / 2, escape_html(chart.x.title),
             -(kChartTop + kChartBottom) / 2, escape_html(chart.y.title));
}

// Cut to the plot. A rising line is labelled where it enters, and a flat one where it leaves.
std::string draw_ceiling(const Ceiling& ceiling, const Axis& x, const Axis& y) {
  const std::vector<double> xs = x.ticks();
  const std::vector<double> ys = y.ticks();
  const double from = ceiling.rises ? std::max(xs.front(), ys.front() / ceiling.level) : xs.front();
  const double to = ceiling.rises ? std::min(xs.back(), ys.back() / ceiling.level) : xs.back();
  if (from >= to) return "";
  const auto height = [&](double at) { return y.pixel(ceiling.level * (ceiling.rises ? at : 1)); };
  return fmt::format(R"(<path class="ceiling" d="M{:.1f} {:.1f}L{:.1f} {:.1f}"/>)"
                     R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)",
                     x.pixel(from), height(from), x.pixel(to), height(to),
                     ceiling.rises ? x.pixel(from) + 4 : x.pixel(to) - 2,
                     height(ceiling.rises ? from : to) - 3, ceiling.rises ? "start" : "end",
                     escape_html(ceiling.label));
}

// Nine colours and four shapes tell 36 series apart, and neighbours differ in both.
std::string colour_of(std::size_t series) {
  return fmt::format("colour{}", series % 9);
}

std::string marker_of(std::size_t series) {
  constexpr std::array kOutlines{"M-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0", "M-3-3h6v6h-6z",
                                 "M0-4.2l4.2 7.5h-8.4z", "M0-4.5l4 4.5l-4 4.5l-4-4.5z"};
  return fmt::format(R"(<path d="{}"/>)", kOutlines[series % kOutlines.size()]);
}

std::string draw_series(std::vector<Point> points, std::size_t index, bool joined, const Axis& x,
                        const Axis& y) {
  std::ranges::stable_sort(points, {}, &Point::x);
  std::string corners;
  std::string marks;
  for (const Point& point : points) {
    const std::string place = fmt::format("{:.1f},{:.1f}", x.pixel(point.x), y.pixel(point.y));
    const std::string stem = point.roof
                                 ? fmt::format(R"(<path class="stem" d="M0 0v{:.1f}h-4h8"/>)",
                                               y.pixel(*point.roof) - y.pixel(point.y))
                                 : "";
    corners += place + ' ';
    marks += fmt::format(R"svg(<g data-row="{0}" data-at="{1}" transform="translate({1})">)svg"
                         "<title>{0}\n{2}</title>{3}{4}</g>\n",
                         escape_html(point.row), place, escape_html(point.detail), stem,
                         marker_of(index));
  }
  return fmt::format(R"(<g class="series {}">{}{}</g>)", colour_of(index),
                     joined ? R"(<polyline class="line" points=")" + corners + "\"/>" : "", marks);
}

using Looks = std::map<std::string, std::size_t>;  // by a series' label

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

  std::string picture = draw_axes(chart, x, y);
  for (const Ceiling& ceiling : chart.ceilings) picture += draw_ceiling(ceiling, x, y);
  std::string key;
  for (const auto& [label, points] : chart.series) {
    const std::size_t index = looks.try_emplace(label, looks.size()).first->second;
    picture += draw_series(points, index, chart.joined, x, y);
    key += fmt::format(R"(<li><svg class="{}" viewBox="-5 -5 10 10">{}</svg>{}</li>)",
                       colour_of(index), marker_of(index), escape_html(label));
  }
  return fmt::format(R"(<svg viewBox="0 0 425 280" role="img">{}</svg><ul class="key">{}</ul>)",
                     picture, key);
}

std::string draw_breakdown(const Breakdown& chart) {
  std::vector<Breakdown::Part> parts = chart.parts;
  std::ranges::stable_sort(parts, std::greater(), &Breakdown::Part::nanoseconds);
  double total = 0;
  for (const Breakdown::Part& part : parts) total += part.nanoseconds;
  std::string out;
  for (const Breakdown::Part& part : parts) {
    out += fmt::format(
        R"(<span>{}</span><span class="number">{}</span><span class="number">{:.0f}%</span>)"
        R"(<div class="bar" style="width: {:.1f}%"></div>)",
        escape_html(part.name), format_time(part.nanoseconds), 100 * part.nanoseconds / total,
        100 * part.nanoseconds / parts.front().nanoseconds);
  }
  return fmt::format(R"(<div class="breakdown" data-row="{}">{}</div>)", escape_html(chart.row),
                     out);
}

}  // namespace

std::string draw_figures(const std::vector<Figure>& figures) {
  Looks looks;
  std::string out;
  for (const Figure& figure : figures) {
    const auto* scatter = std::get_if<Scatter>(&figure.chart);
    out +=
        fmt::format("<figure><figcaption>{}</figcaption>{}</figure>\n", escape_html(figure.caption),
                    scatter != nullptr ? draw_scatter(*scatter, looks)
                                       : draw_breakdown(std::get<Breakdown>(figure.chart)));
  }
  return out;
}

}  // namespace qkern::compare::html
