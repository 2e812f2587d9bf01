#include "report/svg.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "support/text.hpp"

namespace qkern::bench::svg {

Axis::Axis(Scale scale, const std::vector<double>& values, double first_pixel, double last_pixel)
    : scale_(scale), first_pixel_(first_pixel), last_pixel_(last_pixel) {
  constexpr double kMostTicks = 7;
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

double Axis::pixel(double value) const {
  return std::lerp(first_pixel_, last_pixel_, (linear(value) - low_) / (step_ * steps_));
}

std::vector<double> Axis::ticks() const {
  std::vector<double> values;
  for (int i = 0; i <= steps_; ++i) {
    const double at = low_ + step_ * i;
    values.push_back(
        scale_ == Scale::from_zero ? at : std::pow(scale_ == Scale::powers_of_two ? 2 : 10, at));
  }
  return values;
}

double Axis::linear(double value) const {
  if (scale_ == Scale::from_zero) return value;
  return scale_ == Scale::powers_of_two ? std::log2(value) : std::log10(value);
}

std::string text(double x, double y, std::string_view anchor, std::string_view words,
                 std::string_view style) {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}' class='{}'>{}</text>\n", x, y,
                     anchor, style, escape_html(words));
}

std::string line(double x0, double y0, double x1, double y1, std::string_view style) {
  return fmt::format("<path d='M{:.1f} {:.1f}L{:.1f} {:.1f}' class='{}'/>\n", x0, y0, x1, y1,
                     style);
}

std::string dot(double x, double y, std::string_view style, std::string_view tip) {
  return fmt::format(
      "<circle cx='{:.1f}' cy='{:.1f}' r='4' class='{}'><title>{}</title></circle>\n", x, y, style,
      escape_html(tip));
}

}  // namespace qkern::bench::svg
