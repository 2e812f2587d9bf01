// The README's chart: a line for each comparison and a dot for each shape, on a logarithmic axis.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "peers/render.hpp"

namespace qkern::bench::versus {
namespace {

constexpr double kWidth = 880;
constexpr double kMargin = 20;
constexpr double kPlotLeft = 420;
constexpr double kPlotRight = 800;
constexpr double kPlotTop = 84;
constexpr double kLineHeight = 25;
constexpr double kNoteHeight = 16;

constexpr std::string_view kStyle = R"(<style>
svg { --page: #fff; --ink: #1f2328; --faint: #59636e; --rule: #d8dee4; --loss: #fdf0ef; }
@media (prefers-color-scheme: dark) {
  svg { --page: #0d1117; --ink: #e6edf3; --faint: #9198a1; --rule: #30363d; --loss: #26161a; }
}
text { font: 13px system-ui, sans-serif; fill: var(--ink); }
.title { font-size: 17px; font-weight: 600; }
.small { font-size: 11px; fill: var(--faint); }
.middle { text-anchor: middle; } .end { text-anchor: end; }
.page { fill: var(--page); } .loss { fill: var(--loss); }
.rule { stroke: var(--rule); } .parity { stroke: var(--faint); }
.target { stroke: var(--ink); stroke-width: 2; }
circle { fill-opacity: .75; }
.faster { fill: #2f81f7; } .slower { fill: #e5484d; }
.missed { fill: none; stroke: #d98a00; stroke-width: 1.6; }
</style>
)";

// Runs between powers of two, and always has room to show a loss.
class Axis {
 public:
  void include(double ratio) {
    first_ = std::min(first_, static_cast<int>(std::floor(std::log2(ratio))));
    last_ = std::max(last_, static_cast<int>(std::ceil(std::log2(ratio))));
  }
  [[nodiscard]] int first() const { return first_; }
  [[nodiscard]] int last() const { return last_; }
  [[nodiscard]] double x(double ratio) const {
    return kPlotLeft + (kPlotRight - kPlotLeft) * (std::log2(ratio) - first_) / (last_ - first_);
  }

 private:
  int first_ = -1;
  int last_ = 1;
};

std::string text(double x, double y, std::string_view style, std::string_view markup) {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' class='{}'>{}</text>\n", x, y, style, markup);
}

std::string upright(double x, double top, double bottom, std::string_view style) {
  return fmt::format("<path d='M{:.1f} {:.1f}V{:.1f}' class='{}'/>\n", x, top, bottom, style);
}

std::string dot(double x, double y, std::string_view style, std::string_view tip) {
  return fmt::format(
      "<circle cx='{:.1f}' cy='{:.1f}' r='4' class='{}'><title>{}</title></circle>\n", x, y, style,
      escape_markup(tip));
}

std::string legend() {
  constexpr double y = 52;
  std::string svg;
  double x = kMargin + 4;
  for (const auto& [style, meaning] : {std::pair{"faster", "faster at one shape"},
                                       {"missed", "faster, short of the target"},
                                       {"slower", "slower than the peer"}}) {
    svg += dot(x, y, style, meaning) + text(x + 10, y + 4, "small", meaning);
    x += 40 + 6 * static_cast<double>(std::string_view(meaning).size());
  }
  return svg + upright(x, y - 7, y + 7, "target") + text(x + 8, y + 4, "small", "target");
}

std::string grid(const Axis& axis, double bottom) {
  std::string svg = fmt::format("<path d='M{} {}H{:.1f}V{}H{}z' class='loss'/>\n", kPlotLeft,
                                kPlotTop, axis.x(1), bottom, kPlotLeft);
  for (int power = axis.first(); power <= axis.last(); ++power) {
    const double ratio = std::exp2(power);
    svg += upright(axis.x(ratio), kPlotTop, bottom, power == 0 ? "parity" : "rule");
    svg += text(axis.x(ratio), kPlotTop - 6, "small middle", fmt::format("{:g}x", ratio));
  }
  return svg + text(kWidth - kMargin, kPlotTop - 6, "small end", "median");
}

std::string line(const Standing& standing, const Axis& axis, double y) {
  std::string svg =
      text(kMargin, y + 4, "",
           fmt::format("{} <tspan class='small'>vs {}</tspan>", escape_markup(standing.subject),
                       escape_markup(standing.against)));
  double needed = 0;
  for (const Ratio& ratio : standing.ratios) {
    const char* faster = ratio.verdict == Verdict::missed ? "missed" : "faster";
    svg += dot(axis.x(ratio.speedup), y, ratio.speedup < 1 ? "slower" : faster,
               fmt::format("{}: {:.2f}x {}", ratio.qkern.row.shape.name(), ratio.speedup,
                           ratio.rival.row.lane));
    needed = std::max(needed, ratio.needed);
  }
  if (needed > 0) svg += upright(axis.x(needed), y - 9, y + 9, "target");
  return svg +
         text(kWidth - kMargin, y + 4, "end", fmt::format("{:.2f}x", spread(standing).median));
}

}  // namespace

std::string render_svg(std::span<const Standing> standings, const Notes& notes) {
  std::vector<const Standing*> shown;
  Axis axis;
  for (const Standing& standing : standings) {
    if (standing.ratios[0].qkern.row.mode == Mode::threaded) continue;
    shown.push_back(&standing);
    for (const Ratio& ratio : standing.ratios) {
      axis.include(ratio.speedup);
      if (ratio.needed > 0) axis.include(ratio.needed);
    }
  }
  if (shown.empty()) return "";

  const double bottom = kPlotTop + kLineHeight * static_cast<double>(shown.size());
  const double height = bottom + kNoteHeight * static_cast<double>(notes.size()) + kMargin;
  constexpr std::string_view kTitle = "qkern's speed relative to its peers, on one thread";
  std::string svg = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {0} {1}' width='{0}' height='{1}' "
      "role='img'>\n<title>{2}</title>\n{3}<rect width='100%' height='100%' class='page'/>\n",
      kWidth, height, kTitle, kStyle);
  svg += text(kMargin, 30, "title", kTitle) + legend() + grid(axis, bottom);
  double y = kPlotTop + kLineHeight / 2;
  for (const Standing* standing : shown) {
    svg += line(*standing, axis, y);
    y += kLineHeight;
  }
  y = bottom + 6;
  for (const std::string& note : notes) {
    svg += text(kMargin, y += kNoteHeight, "small", escape_markup(note));
  }
  return svg + "</svg>\n";
}

}  // namespace qkern::bench::versus
