// One run of the program, from a parsed command line to the saved result.
#pragma once

#include "harness/command_line.hpp"

namespace qkern::bench {

/// Lists, serves or times the selected benchmarks, and returns the exit status. Throws UsageError.
int run_benchmarks(const CommandLine& command_line);

}  // namespace qkern::bench
