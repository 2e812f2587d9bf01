// What render_html puts a page together from.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "compare/report.hpp"
#include "support/text.hpp"

namespace qkern::compare::html {

using bench::escape_html;

extern const std::string_view kStyle;   // page.css
extern const std::string_view kScript;  // page.js

inline const char* class_of(Tone tone) {
  constexpr std::array kClasses{"plain", "muted", "good", "doubtful", "bad"};
  return kClasses[static_cast<std::size_t>(tone)];
}

std::string draw_table(const Report& report);

// A figure for each line of a history; nothing for other reports.
std::string draw_trends(const Report& report);

}  // namespace qkern::compare::html
