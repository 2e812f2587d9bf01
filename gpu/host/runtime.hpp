// What everything that calls the HIP runtime shares.
#pragma once

#include <qkern/gpu/device.hpp>

#include "hip_host.hpp"
#include "host/stream.hpp"

namespace qkern::gpu {

// Throws an Error that names `call` unless it succeeded.
void check(hipError_t status, const char* call);

// The same for the status of a launch, which it also records for last_kernel_name().
void check_launch(hipError_t status, const char* kernel);

inline hipStream_t stream_of(Launch launch) {
  return static_cast<hipStream_t>(checked_stream(launch));
}

}  // namespace qkern::gpu
