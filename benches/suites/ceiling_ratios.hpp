// Sets the core rows of a run beside its ceiling/ rows.
#pragma once

#include <iosfwd>
#include <span>

#include "harness/group.hpp"

namespace qkern::bench {

inline constexpr const char* kPeakCounter = "peak_per_second";

/// Prints nothing unless the run had both sides of some comparison.
void print_against_ceilings(std::span<const Result> results, std::ostream& out);

}  // namespace qkern::bench
