// A run's standings as text for a terminal, as Markdown and as a chart.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "peers/ratios.hpp"

namespace qkern::bench::versus {

/// Lines that say what was measured on what: the CPU, the instruction set, each peer's version.
using Notes = std::vector<std::string>;

std::string render_text(std::span<const Standing> standings, const Notes& notes);
std::string render_markdown(std::span<const Standing> standings, const Notes& notes);
/// A line for each subject, with a dot for each single-threaded shape. Empty if there is none.
std::string render_svg(std::span<const Standing> standings, const Notes& notes);

}  // namespace qkern::bench::versus
