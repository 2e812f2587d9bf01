#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <qkern/gpu/memory.hpp>

namespace qkern::gpu {

// qkern::WeightArena in device memory: one block, handed out front to back. The capacity and every
// allocation are rounded up to, and aligned on, 64 bytes. Memory is zero when first handed out.
class WeightArena {
 public:
  static constexpr std::size_t kAlignment = 64;

  // What an allocation of `bytes` takes from the arena.
  static constexpr std::size_t aligned_size(std::size_t bytes) {
    return (bytes + kAlignment - 1) / kAlignment * kAlignment;
  }

  explicit WeightArena(std::size_t bytes);

  std::size_t capacity() const { return block_.size(); }
  std::size_t offset() const { return capacity() == 0 ? 0 : offset_; }
  std::size_t remaining() const { return capacity() - offset(); }

  int device() const { return capacity() == 0 ? current_device() : device_; }

  // Ends the life of everything placed here, without clearing it.
  void reset() { offset_ = 0; }

  // A request that does not fit returns nothing and changes nothing.
  template <class T>
  std::optional<DeviceSpan<T>> alloc(std::size_t count) {
    static_assert(alignof(T) <= kAlignment);
    if (count > remaining() / sizeof(T)) return std::nullopt;
    return DeviceSpan<T>(static_cast<T*>(take(count * sizeof(T))), count);
  }

  auto alloc_i8(std::size_t count) { return alloc<std::int8_t>(count); }
  auto alloc_i32(std::size_t count) { return alloc<std::int32_t>(count); }
  auto alloc_f32(std::size_t count) { return alloc<float>(count); }

 private:
  void* take(std::size_t bytes);

  DeviceBuffer<std::byte> block_;
  std::size_t offset_ = 0;
  int device_ = 0;
};

namespace detail {

// Uploaded weights, in memory of their own or in an arena.
struct WeightStorage {
  WeightStorage() = default;
  WeightStorage(std::size_t size, WeightArena* arena);  // uninitialised

  DeviceBuffer<std::byte> owned;  // empty when an arena holds them
  DeviceSpan<std::byte> bytes;
  int device = 0;
};

}  // namespace detail

}  // namespace qkern::gpu
