#pragma once

#include <iosfwd>
#include <span>
#include <string>

#include "harness/group.hpp"
#include "workloads/model_plan.hpp"

namespace qkern::bench {

/// "IQ2_XS (12 tensors, 31.5% of the matrices' bytes), ..."; empty if nothing is left out.
std::string describe_left_out(const ModelPlan& plan);

/// Tokens a second, where the time goes by format, and what the figures leave out.
void print_model_summary(std::span<const Result> results, std::ostream& out);

}  // namespace qkern::bench
