#pragma once

#include <map>
#include <mutex>

#include <qkern/gpu/device.hpp>

namespace qkern::gpu {

// What kFind returns for the current device. It runs once for each, unless it throws.
template <auto kFind>
const auto& once_per_device() {
  static std::mutex mutex;
  static auto& known = *new std::map<int, decltype(kFind())>;  // outlives the callers' statics
  const int device = current_device();
  const std::lock_guard lock(mutex);
  const auto found = known.find(device);
  return found != known.end() ? found->second : known.emplace(device, kFind()).first->second;
}

}  // namespace qkern::gpu
