// Norms over whole rows of gamma.size() values, to the CPU's tolerance. `out` may be exactly `x`.
#pragma once

#include <qkern/gpu/memory.hpp>

namespace qkern::gpu {

void layer_norm_rows(DeviceSpan<const float> x, DeviceSpan<const float> gamma,
                     DeviceSpan<const float> beta, float eps, DeviceSpan<float> out, Launch = {});
void rms_norm_rows(DeviceSpan<const float> x, DeviceSpan<const float> gamma, float eps,
                   DeviceSpan<float> out, Launch = {});

}  // namespace qkern::gpu
