#pragma once

namespace qkern::bench {

// Times a fixed piece of work, which takes a few milliseconds in all. It uses none of the library,
// so a change in its time between two saved runs is the machine's doing.
double time_reference_workload_ns();

}  // namespace qkern::bench
