// What render_html puts a page together from.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "report/report.hpp"
#include "support/row_name.hpp"
#include "support/text.hpp"

namespace qkern::compare::html {

using bench::escape_html;
using bench::RowName;

extern const std::string_view kStyle;   // page.css
extern const std::string_view kScript;  // page.js

inline const char* class_of(Tone tone) {
  constexpr std::array kClasses{"plain", "muted", "good", "doubtful", "bad"};
  return kClasses[static_cast<std::size_t>(tone)];
}

// Nothing unless the row times a single product.
inline std::optional<RowName> product_named(const std::string& name) {
  const std::optional<RowName> parsed = RowName::parse(name);
  return parsed && parsed->shape.n != 0 ? parsed : std::nullopt;
}

// What a reader of a run wants first: a model's tokens a second, or the leads over other kernels.
std::string draw_answer(const Run& run);

std::string draw_table(const Report& report);

// A figure for each line of a history; nothing for other reports.
std::string draw_trends(const Report& report);

}  // namespace qkern::compare::html
