// Where the build put qkern-gpu-worker. cmake/identity.cmake defines these.
#pragma once

namespace qkern::gpu::server {

extern const char* const kBuiltWorker;
extern const char* const kInstalledWorker;

}  // namespace qkern::gpu::server
