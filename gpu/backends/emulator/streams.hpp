// What the emulator's runtime calls share.
#pragma once

#include <functional>

#include "hip_host.hpp"

namespace qkern::gpu::emulator {

// Keeps `error` for hipGetLastError, and returns it.
hipError_t failure(hipError_t error);

using Step = std::function<hipError_t()>;

// Runs the step now, keeps it until someone waits for the stream, or records it in a graph.
hipError_t enqueue(hipStream_t stream, Step step);

// For a call that may wait for the device. It fails, and spoils the graph, if this thread is
// capturing one and has not relaxed that rule.
hipError_t refuse_in_capture();

hipError_t finish_every_stream();

}  // namespace qkern::gpu::emulator
