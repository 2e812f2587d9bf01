#pragma once

#include <qkern/gpu/device.hpp>

namespace qkern::gpu {

// The runtime's handle, which is null for the default stream. Refuses a stream that has been moved
// from or belongs to another device.
void* checked_stream(Launch launch);

}  // namespace qkern::gpu
