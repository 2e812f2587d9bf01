// The table of a report: its lines in groups, with what page.js needs to sort and filter them.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "report/page/parts.hpp"
#include "support/quantile.hpp"

namespace qkern::compare::html {
namespace {

constexpr double kPlotWidth = 220;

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

// "versus/q4_k" for a product, else the name's first part.
std::string group_of(const std::string& name) {
  if (const auto product = product_named(name)) return product->group + "/" + product->subject;
  return name.find('/') == std::string::npos ? "other" : name.substr(0, name.find('/'));
}

const char* alignment_of(const Report::Column& column) {
  return column.numeric ? R"( class="number")" : "";
}

// Sorting goes by this number, since the text beside it is rounded and has a unit.
std::string sort_key(const Report::Line& line, std::size_t column) {
  const std::optional<double> value =
      column < line.values.size() ? line.values[column] : std::nullopt;
  if (!value || std::isnan(*value)) return "";
  return fmt::format(R"( data-value="{:.9g}")", std::clamp(*value, -1e300, 1e300));
}

std::string draw_line(const Report& report, const Report::Line& line, const RatioAxis& axis) {
  std::string out =
      fmt::format(R"(<tr class="{0}" data-row="{1}"><td>{1}{2}</td>)", class_of(line.tone),
                  escape_html(line.cells[0]),
                  line.note.empty() ? "" : "<small>" + escape_html(line.note) + "</small>");
  for (std::size_t i = 1; i < line.cells.size(); ++i) {
    out += fmt::format("<td{}{}>{}</td>", alignment_of(report.columns[i]), sort_key(line, i),
                       escape_html(line.cells[i]));
  }
  out += "<td>";
  if (const auto* ratio = std::get_if<Ratio>(&line.plot)) out += axis.draw(*ratio);
  if (const auto* bar = std::get_if<Bar>(&line.plot)) {
    out += fmt::format(R"(<div class="bar" style="width: {:.1f}%"></div>)", 100 * bar->fraction);
  }
  return out + "</td></tr>\n";
}

}  // namespace

std::string draw_table(const Report& report) {
  const RatioAxis axis(report);
  std::string out = R"(<div class="scroll"><table id="table"><thead><tr>)";
  for (const Report::Column& column : report.columns) {
    out += fmt::format("<th{}><button>{}</button></th>", alignment_of(column),
                       escape_html(column.title));
  }
  out += "<th>" + axis.labels() + "</th></tr></thead>\n";

  std::vector<std::string> groups;  // in the order of their first lines
  std::map<std::string, std::string> bodies;
  for (const Report::Line& line : report.lines) {
    const std::string group = line.group.empty() ? group_of(line.cells[0]) : line.group;
    if (!bodies.contains(group)) groups.push_back(group);
    bodies[group] += draw_line(report, line, axis);
  }
  for (const std::string& group : groups) {
    out += fmt::format(
        R"(<tbody><tr class="group"><th colspan="{}"><button aria-expanded="true">{}</button>)"
        "</th></tr>\n{}</tbody>\n",
        report.columns.size() + 1, escape_html(group), bodies[group]);
  }
  return out + "</table></div>\n";
}

}  // namespace qkern::compare::html
