// The chart of a run: a line for each subject and a dot for each shape, on a logarithmic axis.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "report/standings.hpp"
#include "report/svg.hpp"

namespace qkern::bench::versus {
namespace {

using namespace svg;

constexpr double kWidth = 880;
constexpr double kMargin = 20;
constexpr double kPlotLeft = 190;
constexpr double kPlotRight = 740;
constexpr double kPlotTop = 84;
constexpr double kLineHeight = 28;
constexpr double kNoteHeight = 16;

constexpr std::string_view kStyle = R"(<style>
svg { --page: #fff; --ink: #1f2328; --faint: #59636e; --rule: #d8dee4; --loss: #fdf0ef; }
@media (prefers-color-scheme: dark) {
  svg { --page: #0d1117; --ink: #e6edf3; --faint: #9198a1; --rule: #30363d; --loss: #26161a; }
}
text { font: 13px system-ui, sans-serif; fill: var(--ink); }
.title { font-size: 17px; font-weight: 600; }
.small { font-size: 11px; fill: var(--faint); }
.page { fill: var(--page); } .loss { fill: var(--loss); }
.rule { stroke: var(--rule); } .parity { stroke: var(--faint); }
.band { fill: var(--rule); fill-opacity: .25; }
circle { fill-opacity: .75; }
.tall { fill: #2f81f7; } .short { fill: #d98a00; } .cold { fill: #2da44e; }
.slower { stroke: #e5484d; stroke-width: 2; }
</style>
)";

struct DotKind {
  const char* style;
  const char* meaning;
  double offset;  // from the middle of the line, so that the kinds do not hide each other
};
constexpr std::array<DotKind, 3> kDotKinds{{{"tall", "8 rows or more", -7},
                                            {"short", "fewer rows", 0},
                                            {"cold", "weights from memory", 7}}};

const DotKind& dot_kind(const Standing& standing) {
  return kDotKinds[standing.mode.is_cold() ? 2 : standing.batch == kTall ? 0 : 1];
}

std::string legend() {
  constexpr double y = 52;
  std::string svg;
  double x = kMargin + 4;
  for (const DotKind& kind : kDotKinds) {
    svg +=
        dot(x, y, kind.style, kind.meaning) + text(x + 10, y + 4, "start", kind.meaning, "small");
    x += 40 + 6 * static_cast<double>(std::string_view(kind.meaning).size());
  }
  return svg + dot(x, y, "page slower", "slower") +
         text(x + 10, y + 4, "start", "qkern is slower", "small");
}

std::string grid(const Axis& axis, double bottom) {
  std::string svg = fmt::format("<path d='M{} {}H{:.1f}V{}H{}z' class='loss'/>\n", kPlotLeft,
                                kPlotTop, axis.pixel(1), bottom, kPlotLeft);
  for (const double ratio : axis.ticks()) {
    svg += line(axis.pixel(ratio), kPlotTop, axis.pixel(ratio), bottom,
                ratio == 1 ? "parity" : "rule");
    svg += text(axis.pixel(ratio), kPlotTop - 6, "middle", fmt::format("{:g}x", ratio), "small");
  }
  return svg + text(kWidth - kMargin, kPlotTop - 6, "end", "median, m >= 8", "small");
}

std::string dots(const Standing& standing, const Axis& axis, double y) {
  const DotKind& kind = dot_kind(standing);
  std::string svg;
  for (const Duel& duel : standing.closest) {
    const double lead = duel.lead.value;
    svg += dot(
        axis.pixel(lead), y + kind.offset, std::string(kind.style) + (lead < 1 ? " slower" : ""),
        fmt::format("{}: {:.2f}x {}", duel.qkern.row.shape.name(), lead, duel.rival.row.lane));
  }
  if (&kind != &kDotKinds.front()) return svg;
  return svg +
         text(kWidth - kMargin, y + 4, "end", fmt::format("{:.2f}x", spread(standing).median));
}

std::string band(double middle) {
  return fmt::format("<rect y='{:.1f}' width='100%' height='{}' class='band'/>\n",
                     middle - kLineHeight / 2, kLineHeight);
}

}  // namespace

std::string render_svg(std::span<const Standing> standings, const Notes& notes) {
  std::vector<std::string> shown;
  std::vector<double> leads{0.5, 2};  // so that there is always room to show a loss
  for (const Standing& standing : standings) {
    if (standing.mode.threads != 1) continue;
    if (std::ranges::count(shown, standing.subject) == 0) shown.push_back(standing.subject);
    for (const Duel& duel : standing.closest) leads.push_back(duel.lead.value);
  }
  if (shown.empty()) return "";

  const Axis axis(Scale::powers_of_two, leads, kPlotLeft, kPlotRight);
  const double bottom = kPlotTop + kLineHeight * static_cast<double>(shown.size());
  const double height = bottom + kNoteHeight * static_cast<double>(notes.size()) + kMargin;
  constexpr std::string_view kTitle = "qkern's speed over the fastest peer's, on one thread";
  std::string svg = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {0} {1}' width='{0}' height='{1}' "
      "role='img'>\n<title>{2}</title>\n{3}<rect width='100%' height='100%' class='page'/>\n",
      kWidth, height, kTitle, kStyle);
  svg += text(kMargin, 30, "start", kTitle, "title") + legend() + grid(axis, bottom);
  double y = kPlotTop + kLineHeight / 2;
  for (std::size_t i = 0; i < shown.size(); ++i, y += kLineHeight) {
    svg += (i % 2 == 0 ? band(y) : "") + text(kMargin, y + 4, "start", shown[i]);
    for (const Standing& standing : standings) {
      if (standing.subject == shown[i] && standing.mode.threads == 1) {
        svg += dots(standing, axis, y);
      }
    }
  }
  y = bottom + 6;
  for (const std::string& note : notes) {
    svg += text(kMargin, y += kNoteHeight, "start", note, "small");
  }
  return svg + "</svg>\n";
}

}  // namespace qkern::bench::versus
