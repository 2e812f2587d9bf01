#pragma once

#include <string>
#include <vector>

namespace qkern::bench {

enum class Align { left, right };

/// Rows of cells as lines for a terminal, each column as wide as its widest cell and aligned left
/// unless `alignment` says otherwise. Control characters are spelled out.
std::string align_columns(std::vector<std::vector<std::string>> rows,
                          std::vector<Align> alignment = {});

}  // namespace qkern::bench
