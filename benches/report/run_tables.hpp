// The tables that end a run of qkern-bench. Each prints nothing if the run has no rows for it.
#pragma once

#include <iosfwd>
#include <span>
#include <string>

#include "harness/group.hpp"
#include "support/columns.hpp"
#include "workloads/model_plan.hpp"

namespace qkern::bench {

inline constexpr const char* kPeakCounter = "peak_per_second";

/// The core rows beside the ceiling/ rows.
void print_against_ceilings(std::span<const Result> results, std::ostream& out);

/// The isa/ rows, with a column for each tier.
void print_tiers_side_by_side(std::span<const Result> results, std::ostream& out);

/// Of the --model: tokens a second, where the time goes by format, and what the figures leave out.
void print_model_tables(std::span<const Result> results, std::ostream& out);

/// "Q8_K (12 tensors, 31.5% of the matrices' bytes), ..."; empty if nothing is left out.
std::string describe_left_out(const ModelPlan& plan);

}  // namespace qkern::bench
