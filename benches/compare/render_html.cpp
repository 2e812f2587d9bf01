// One self-contained page: inline style and SVG, no script and no outside resource.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "compare/report.hpp"
#include "support/text.hpp"

namespace qkern::compare {
namespace {

using bench::escape_html;

constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; --ink: #1f2328; --paper: #fff; --soft: #636c76; --rule: #d8dee4;
  --bad: #cf222e; --good: #1a7f37; --doubtful: #9a6700; --mark: #0969da; }
@media (prefers-color-scheme: dark) { :root { --ink: #e6edf3; --paper: #0d1117; --soft: #9198a1;
  --rule: #30363d; --bad: #ff7b72; --good: #3fb950; --doubtful: #d29922; --mark: #58a6ff; } }
body { font: 14px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper);
  max-width: 1280px; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.3rem; } h1, p, figcaption { overflow-wrap: anywhere; } p { margin: .3rem 0; }
.note { border-left: 3px solid var(--doubtful); padding-left: .6rem; }
.legend, small { color: var(--soft); } .legend { margin: 1rem 0; } small { display: block; }
.scroll { overflow-x: auto; } table { border-collapse: collapse; width: 100%; }
th, td { text-align: left; padding: .2rem .6rem; border-bottom: 1px solid var(--rule);
  white-space: nowrap; } th { vertical-align: bottom; }
td:first-child { white-space: normal; overflow-wrap: anywhere; min-width: 14rem; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
.bad { color: var(--bad); } .good { color: var(--good); } .doubtful { color: var(--doubtful); }
.muted { color: var(--soft); } .plain svg { color: var(--mark); }
svg { display: block; fill: currentColor; } svg text { fill: var(--soft); font: 11px system-ui; }
.line { fill: none; stroke: currentColor; stroke-width: 2; }
.axis { fill: none; stroke: var(--soft); stroke-width: .6; } .band { fill: var(--rule); }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(290px, 1fr)); gap: 1rem;
  margin-bottom: 1.5rem; } figure { margin: 0; } figcaption { font-weight: 600; }
)";

constexpr double kPlotWidth = 300;

const char* class_of(Tone tone) {
  constexpr std::array kClasses{"plain", "muted", "good", "doubtful", "bad"};
  return kClasses[static_cast<std::size_t>(tone)];
}

std::string cell_picture(const std::string& shapes) {
  return fmt::format(R"(<svg width="{}" height="18" aria-hidden="true">{}</svg>)", kPlotWidth,
                     shapes);
}

// A logarithmic axis around "no change". It reaches every estimate up to a fourfold change, but
// ignores the widest intervals, which would flatten the rest.
class RatioAxis {
 public:
  explicit RatioAxis(const Report& report) : threshold_(std::log1p(report.threshold)) {
    double reach = std::max(2.5 * threshold_, 0.01);
    std::vector<double> bounds;
    for (const Report::Line& line : report.lines) {
      const auto* ratio = std::get_if<Ratio>(&line.plot);
      if (ratio == nullptr) continue;
      reach = std::max(reach, 1.25 * std::abs(std::log(ratio->value)));
      bounds.push_back(std::max(std::log(ratio->high), -std::log(ratio->low)));
    }
    used_ = !bounds.empty();
    reach_ = std::min(std::log(4.0), used_ ? std::max(reach, 1.25 * bench::median(bounds)) : reach);
  }

  std::string labels() const {
    if (!used_) return "";
    return cell_picture(fmt::format(
        R"(<text y="14">{} faster</text><text x="{}" y="14" text-anchor="middle">0</text>)"
        R"(<text x="{}" y="14" text-anchor="end">slower {}</text>)",
        format_change(std::exp(-reach_)), kPlotWidth / 2, kPlotWidth,
        format_change(std::exp(reach_))));
  }

  std::string draw(const Ratio& ratio) const {
    const double low = std::log(ratio.low);
    const double high = std::log(ratio.high);
    std::string shapes = fmt::format(
        R"(<path class="band" d="M{:.1f} 0H{:.1f}v18H{:.1f}"/>)"
        R"(<path class="axis" d="M{:.1f} 0v18"/>)"
        R"(<path class="line" d="M{:.1f} 9H{:.1f}"/><circle cx="{:.1f}" cy="9" r="3.5"/>)",
        x(-threshold_), x(threshold_), x(-threshold_), x(0), x(low), x(high),
        x(std::log(ratio.value)));
    if (low < -reach_) shapes += R"(<path d="M0 9l7-4v8"/>)";
    if (high > reach_) shapes += fmt::format(R"(<path d="M{} 9l-7-4v8"/>)", kPlotWidth);
    return cell_picture(shapes);
  }

 private:
  double x(double log_ratio) const {
    return kPlotWidth / 2 + (kPlotWidth / 2 - 7) * std::clamp(log_ratio / reach_, -1.0, 1.0);
  }

  double threshold_;
  double reach_ = 0;
  bool used_ = false;
};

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
      R"(<figure class="{}"><figcaption>{}</figcaption><svg viewBox="0 0 300 120">)"
      R"(<path class="axis" d="M{} {}V{}H{}"/><path class="line" d="{}"/>{}{}{}{}{}</svg></figure>)"
      "\n",
      class_of(line.tone), escape_html(line.cells[0]), kLeft, kTop, kBottom, kRight, path, points,
      label(kLeft - 7, kTop + 4, "end", path.empty() ? "" : format_time(highest)),
      label(kLeft - 7, kBottom + 4, "end", "0"),
      label(kLeft, kBottom + 15, "start", commits.front()),
      label(kRight, kBottom + 15, "end", commits.size() > 1 ? commits.back() : ""));
}

std::string draw_table(const Report& report) {
  const RatioAxis axis(report);
  const auto attributes = [&](std::size_t column) {
    return report.columns[column].numeric ? R"( class="number")" : "";
  };
  std::string out = R"(<div class="scroll"><table><thead><tr>)";
  for (std::size_t i = 0; i < report.columns.size(); ++i) {
    out += fmt::format("<th{}>{}</th>", attributes(i), escape_html(report.columns[i].title));
  }
  out += "<th>" + axis.labels() + "</th></tr></thead><tbody>\n";
  for (const Report::Line& line : report.lines) {
    out += fmt::format(R"(<tr class="{}"><td>{}{}</td>)", class_of(line.tone),
                       escape_html(line.cells[0]),
                       line.note.empty() ? "" : "<small>" + escape_html(line.note) + "</small>");
    for (std::size_t i = 1; i < line.cells.size(); ++i) {
      out += fmt::format("<td{}>{}</td>", attributes(i), escape_html(line.cells[i]));
    }
    out += "<td>";
    if (const auto* ratio = std::get_if<Ratio>(&line.plot)) out += axis.draw(*ratio);
    if (const auto* bar = std::get_if<Bar>(&line.plot)) {
      out += cell_picture(fmt::format(R"(<rect y="3" width="{:.1f}" height="12" rx="2"/>)",
                                      std::max(1.0, bar->fraction * kPlotWidth)));
    }
    out += "</td></tr>\n";
  }
  return out + "</tbody></table></div>\n";
}

}  // namespace

std::string render_html(const Report& report) {
  std::string out = fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<title>{0}</title>\n<style>{1}</style></head><body>\n<h1>{0}</h1>\n",
      escape_html(report.title), kStyle);
  for (const std::string& note : report.notes)
    out += "<p class=\"note\">" + escape_html(note) + "</p>\n";
  for (const std::string& line : report.summary) out += "<p>" + escape_html(line) + "</p>\n";
  out += "<p class=\"legend\">" + escape_html(report.plot_legend) + "</p>\n";

  std::string charts;
  for (const Report::Line& line : report.lines) {
    if (const auto* trend = std::get_if<Trend>(&line.plot)) {
      charts += draw_trend(line, *trend, report.commits);
    }
  }
  if (!charts.empty()) out += "<div class=\"charts\">\n" + charts + "</div>\n";
  return out + draw_table(report) + "</body></html>\n";
}

}  // namespace qkern::compare
