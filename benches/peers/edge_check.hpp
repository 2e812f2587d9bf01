// qkern-bench --check: a plug-in's kernels on small and awkward problems, with nothing timed.
#pragma once

#include <iosfwd>

#include "peers/format_rows.hpp"

namespace qkern::bench::versus {

/// Prints a line for each kernel and format: how many cases passed, or the smallest that fails.
/// Returns whether all passed. Throws UsageError for a library that cannot be used.
bool check_edge_cases(const FormatRequest& request, std::ostream& out);

}  // namespace qkern::bench::versus
