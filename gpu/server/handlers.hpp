#pragma once

#include "server/request.hpp"

namespace qkern::gpu::server {

// Runs one request in this process and returns its output.
Bytes handle(KernelType type, std::span<const std::byte> payload);

}  // namespace qkern::gpu::server
