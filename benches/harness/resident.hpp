// Resident mode: the program stays alive and times one named benchmark on each request, so that
// qkern-compare can alternate between two programs within a millisecond.
//
// The two ends come from different commits, so version 1 of the protocol may never change. Lines
// travel over the socket at descriptor 3; the caller sets QKERN_RESIDENT to the newest version
// that it speaks, and the program names the version that it will use:
//
//   program: qkern-resident 1
//   caller:  run <CPU to pin to, or -1> <regular expression that selects one benchmark>
//   program: <manner> <Google Benchmark's JSON report, on one line>
//
// The manner is "threaded" if other threads worked, else "waited" if this one ever blocked, else
// "serial".
// Any other request gets "unknown". The program exits when the socket closes. With the variable
// set, --benchmark_list_tests still prints names and exits: those of the rows that it would serve.
#pragma once

namespace qkern::bench {

inline constexpr const char* kResidentVariable = "QKERN_RESIDENT";
inline constexpr const char* kResidentGreeting = "qkern-resident";
inline constexpr int kResidentVersion = 1;

bool resident_requested();

// Call after benchmark::Initialize, with every benchmark registered. Returns main's exit status.
int serve_resident();

}  // namespace qkern::bench
