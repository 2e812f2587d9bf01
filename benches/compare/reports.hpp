// Comparisons and histories as reports, and all three kinds of result as JSON.
#pragma once

#include <string>

#include "compare/comparison.hpp"
#include "compare/saved_runs.hpp"
#include "report/report.hpp"

namespace qkern::compare {

Report make_report(const Comparison& comparison);
Report make_report(const History& history);

std::string render_json(const Comparison& comparison);
std::string render_json(const Run& run);
std::string render_json(const History& history);

}  // namespace qkern::compare
