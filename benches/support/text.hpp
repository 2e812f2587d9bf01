// Keeps text that came from a user or a file as text, wherever it is shown.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace qkern::bench {

/// Spells out control characters, so that the text cannot steer a terminal.
std::string escape_controls(std::string_view text);

/// For an element or a quoted attribute of HTML or SVG.
std::string escape_html(std::string_view text);

/// For a line or a table cell of Markdown.
std::string escape_markdown(std::string_view text);

/// The parts between separators, empty ones too.
std::vector<std::string_view> split(std::string_view text, char separator);

}  // namespace qkern::bench
