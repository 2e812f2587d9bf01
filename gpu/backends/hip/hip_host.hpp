// The HIP runtime calls, from ROCm itself. Each back end has a header of this name.
#pragma once

#include <hip/hip_runtime_api.h>

// ROCm defines this name, which GCC 16's standard library uses as an attribute.
#undef __noinline__

#include <string>

#include <qkern/gpu/device.hpp>

namespace qkern::gpu {

inline constexpr Backend kBackend = Backend::hip;

// Of the status of hipGetDeviceCount.
inline bool means_no_device(hipError_t status) {
  return status == hipErrorNoDevice;
}

// gcnArchName goes on to list features, as in "gfx90a:sramecc+:xnack-".
inline std::string architecture_of(const hipDeviceProp_t& properties) {
  const std::string name = properties.gcnArchName;
  return name.substr(0, name.find(':'));
}

}  // namespace qkern::gpu
