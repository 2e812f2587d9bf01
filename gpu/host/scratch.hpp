// Device memory that one kernel fills for the next. Each stream of each device keeps its own, so
// warm calls allocate nothing.
#pragma once

#include <cstddef>
#include <mutex>

#include <qkern/gpu/device.hpp>

namespace qkern::gpu {

// Queue both kernels while it lives: it keeps the stream's other threads from coming between them.
class Scratch {
 public:
  Scratch(std::size_t bytes, Launch launch);

  [[nodiscard]] std::byte* data() const { return data_; }

 private:
  std::unique_lock<std::mutex> lock_;
  std::byte* data_ = nullptr;
};

// For a stream that has finished its work.
void release_scratch(const void* stream_handle);

}  // namespace qkern::gpu
