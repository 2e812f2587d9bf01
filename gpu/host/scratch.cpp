#include "host/scratch.hpp"

#include <map>
#include <utility>

#include <qkern/gpu/memory.hpp>

namespace qkern::gpu {
namespace {

struct Buffers {
  std::mutex mutex;
  std::map<std::pair<const void*, int>, DeviceBuffer<std::byte>> by_stream_and_device;
};

// Never destroyed, since the runtime may have shut down by then.
Buffers& buffers() {
  static auto* const instance = new Buffers;
  return *instance;
}

}  // namespace

Scratch::Scratch(std::size_t bytes, Launch launch) : lock_(buffers().mutex) {
  const void* stream = launch.stream != nullptr ? launch.stream->native_handle() : nullptr;
  DeviceBuffer<std::byte>& buffer = buffers().by_stream_and_device[{stream, current_device()}];
  if (buffer.size() < bytes) {
    synchronize();  // queued kernels may still use the smaller one
    buffer = {};
    buffer = DeviceBuffer<std::byte>(bytes);
  }
  data_ = buffer.data();
}

void release_scratch(const void* stream_handle) {
  const std::lock_guard lock(buffers().mutex);
  std::erase_if(buffers().by_stream_and_device,
                [&](const auto& entry) { return entry.first.first == stream_handle; });
}

}  // namespace qkern::gpu
