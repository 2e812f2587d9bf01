// qkern-bench --check: a plug-in's kernels on small and awkward problems, with nothing timed.
#pragma once

#include <filesystem>
#include <iosfwd>
#include <span>

#include <qkern/format.hpp>

namespace qkern::bench::versus {

/// Prints a line for each kernel and format: how many cases passed, or the smallest that fails.
/// Returns whether all passed. Throws UsageError for a library that cannot be used.
bool check_edge_cases(std::span<const std::filesystem::path> libraries,
                      std::span<const Format> formats, std::ostream& out);

}  // namespace qkern::bench::versus
