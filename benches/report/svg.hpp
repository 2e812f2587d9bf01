// What every chart is drawn with.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace qkern::bench::svg {

enum class Scale { from_zero, powers_of_ten, powers_of_two };

/// Maps values to pixels, over a range that ends on ticks.
class Axis {
 public:
  /// Needs a value, and all must be positive.
  Axis(Scale scale, const std::vector<double>& values, double first_pixel, double last_pixel);

  [[nodiscard]] double pixel(double value) const;
  [[nodiscard]] std::vector<double> ticks() const;

 private:
  [[nodiscard]] double linear(double value) const;

  Scale scale_;
  double first_pixel_;
  double last_pixel_;
  double low_ = 0;
  double step_ = 1;
  int steps_ = 1;
};

/// `anchor` is "start", "middle" or "end". Every string but `style`, a class, is raw text.
std::string text(double x, double y, std::string_view anchor, std::string_view words,
                 std::string_view style = "");
std::string line(double x0, double y0, double x1, double y1, std::string_view style);
std::string dot(double x, double y, std::string_view style, std::string_view tip);

}  // namespace qkern::bench::svg
