// Charts as data, and their drawing. Every string is raw text.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "report/svg.hpp"

namespace qkern::compare::html {

struct Point {
  std::string row;  // the filter hides a point with its row
  double x = 0;
  double y = 0;
  std::string detail{};          // shown on hovering
  std::optional<double> roof{};  // the y that this point could reach
  bool hollow = false;
};

// The line y = level, or y = level * x.
struct Ceiling {
  std::string label;
  double level = 0;
  bool rises = false;
};

using bench::svg::Scale;

struct AxisStyle {
  std::string title;
  Scale scale = Scale::from_zero;
};

// Needs at least one point, and coordinates for which is_drawable holds.
struct Scatter {
  AxisStyle x;
  AxisStyle y;
  bool marks_measured_x = false;  // in place of regular ticks
  std::map<std::string, std::vector<Point>> series{};
  std::vector<Ceiling> ceilings{};
};

// A row's time, cut into named parts.
struct Breakdown {
  struct Part {
    std::string name;
    double nanoseconds = 0;
  };
  std::string row;
  std::vector<Part> parts{};
};

struct Figure {
  std::string caption;
  std::variant<Scatter, Breakdown> chart;
};

// Positive, and so far from overflow that no arithmetic on an axis reaches it.
inline bool is_drawable(double value) {
  return value > 1e-30 && value < 1e30;
}

// Two points are a sentence, not a chart.
inline constexpr std::size_t kFewestPoints = 3;

// Numbers each series' colour and marker. A format has the same on every page, and any other
// series throughout one page.
class Looks {
 public:
  std::size_t of(const std::string& label);

 private:
  std::map<std::string, std::size_t> others_;
};

std::string draw_figures(const std::vector<Figure>& figures, Looks& looks);

}  // namespace qkern::compare::html
