#include "host/scratch.hpp"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include <qkern/gpu/memory.hpp>

#include "host/stream.hpp"

namespace qkern::gpu {
namespace {

struct StreamScratch {
  std::mutex mutex;
  // The last is in use. The others stay, since queued kernels and graphs may read them.
  // Together they are smaller than the last.
  std::vector<DeviceBuffer<std::byte>> buffers;
};

struct ScratchTable {
  std::mutex mutex;  // never held across a call to the runtime
  std::map<std::pair<const void*, int>, StreamScratch> by_stream_and_device;
};

// Never destroyed, since the runtime may have shut down by then.
ScratchTable& scratch_table() {
  static auto* const instance = new ScratchTable;
  return *instance;
}

StreamScratch& scratch_of(Launch launch) {
  const std::pair<const void*, int> key{checked_stream(launch), current_device()};
  const std::lock_guard lock(scratch_table().mutex);
  return scratch_table().by_stream_and_device[key];
}

}  // namespace

Scratch::Scratch(std::size_t bytes, Launch launch) {
  StreamScratch& own = scratch_of(launch);
  lock_ = std::unique_lock(own.mutex);
  const std::size_t held = own.buffers.empty() ? 0 : own.buffers.back().size();
  if (own.buffers.empty() || held < bytes) own.buffers.emplace_back(std::max(bytes, 2 * held));
  data_ = own.buffers.back().data();
}

void release_scratch(const void* stream_handle) {
  // Only the default stream's handle is the same on every device.
  const bool is_default = stream_handle == nullptr;
  const std::pair key{stream_handle, is_default ? current_device() : 0};
  auto& table = scratch_table().by_stream_and_device;
  std::unique_lock lock(scratch_table().mutex);
  const auto found = is_default ? table.find(key) : table.lower_bound(key);
  if (found == table.end() || found->first.first != stream_handle) return;
  const auto freed_after_unlocking = table.extract(found);
  lock.unlock();
}

}  // namespace qkern::gpu
