// One block of memory that holds a model's weights, and the size such a block needs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <memory_resource>
#include <new>
#include <optional>
#include <span>
#include <type_traits>

#include "qkern/base/config.hpp"
#include "qkern/base/error.hpp"
#include "qkern/base/system/pages.hpp"

namespace qkern {
namespace detail {
inline namespace QKERN_RELEASE {

inline constexpr std::size_t kArenaAlignment = 64;

// No object can be larger, and sizes up to it can be rounded up without wrapping.
inline constexpr std::size_t kMaxArenaBytes = PTRDIFF_MAX;

// The arena's memory and cursor. They live on the heap so that containers holding the resource's
// address are unaffected when the arena moves.
struct ArenaState : std::pmr::memory_resource {
  QKERN_MEMBER ArenaState() = default;
  QKERN_MEMBER ~ArenaState() override = default;

  std::byte* data = nullptr;
  std::size_t capacity = 0;
  std::size_t offset = 0;
  std::size_t zeroed = 0;  // bytes below this have been handed out before
};

}  // namespace QKERN_RELEASE

inline namespace QKERN_FLAGS {

constexpr std::size_t round_up_for_arena(std::size_t bytes) noexcept {
  return (bytes + kArenaAlignment - 1) & ~(kArenaAlignment - 1);
}

// Returns null, and changes nothing, if the request does not fit.
inline void* take_from(ArenaState& arena, std::size_t bytes, std::size_t alignment) noexcept {
  const auto address = reinterpret_cast<std::uintptr_t>(arena.data + arena.offset);
  const std::size_t padding = alignment > kArenaAlignment ? -address & (alignment - 1) : 0;
  const std::size_t remaining = arena.capacity - arena.offset;
  if (padding > remaining || bytes > remaining - padding) return nullptr;

  std::byte* start = arena.data + arena.offset + padding;
  arena.offset += padding + round_up_for_arena(bytes);
  // Zeroing here instead of in the constructor leaves pages that are never used untouched.
  if (arena.offset > arena.zeroed) {
    std::memset(arena.data + arena.zeroed, 0, arena.offset - arena.zeroed);
    arena.zeroed = arena.offset;
  }
  return start;
}

// The code is apart from the state so that each set of compiler flags has its own virtual table.
class ArenaResource final : public ArenaState {
 public:
  explicit ArenaResource(std::size_t bytes) {
    if (bytes > kMaxArenaBytes) {
      fail_in("WeightArena", "bytes is %zu, expected at most %zu", bytes, kMaxArenaBytes);
    }
    capacity = round_up_for_arena(bytes);
    data = static_cast<std::byte*>(::operator new(capacity, block_alignment()));
    advise_huge_pages(data, capacity);
  }
  ArenaResource(const ArenaResource&) = delete;
  ArenaResource& operator=(const ArenaResource&) = delete;
  ~ArenaResource() override { ::operator delete(data, block_alignment()); }

 private:
  // Only whole, aligned huge pages can back a block.
  std::align_val_t block_alignment() const noexcept {
    return std::align_val_t{capacity >= kHugePageBytes ? kHugePageBytes : kArenaAlignment};
  }

  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    // A memory resource gives every request its own address, an empty one too.
    if (void* start = take_from(*this, bytes == 0 ? 1 : bytes, alignment)) return start;
#if defined(__cpp_exceptions)
    throw std::bad_alloc();
#else
    fail_in("WeightArena", "%zu bytes requested, %zu remain", bytes, capacity - offset);
#endif
  }
  void do_deallocate(void*, std::size_t, std::size_t) override {}
  bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }
};

}  // namespace QKERN_FLAGS
}  // namespace detail

/// A bump allocator over one block. Every allocation starts on a 64-byte boundary and takes a
/// multiple of 64 bytes. Memory is zero the first time it is handed out. Not thread-safe.
class QKERN_VERSIONED WeightArena {
 public:
  /// Takes `bytes` from the heap. Throws std::bad_alloc, or std::invalid_argument for a size that
  /// no heap has.
  QKERN_MEMBER explicit WeightArena(std::size_t bytes)
      : state_(std::make_unique<detail::ArenaResource>(bytes)) {}
  QKERN_MOVABLE(WeightArena);

  /// An arena that was moved from has no capacity.
  QKERN_MEMBER std::size_t capacity() const noexcept { return state_ ? state_->capacity : 0; }
  QKERN_MEMBER std::size_t offset() const noexcept { return state_ ? state_->offset : 0; }
  QKERN_MEMBER std::size_t remaining() const noexcept { return capacity() - offset(); }

  /// Makes the whole block available again without clearing it. Ends the life of all it held.
  QKERN_MEMBER void reset() noexcept {
    if (state_) state_->offset = 0;
  }

  /// Returns nullopt, and changes nothing, if `count` values do not fit.
  template <typename T>
  [[nodiscard]] QKERN_MEMBER std::optional<std::span<T>> alloc(std::size_t count) noexcept {
    static_assert(std::is_trivially_copyable_v<T>, "the arena runs no constructor or destructor");
    if (!state_ || count > detail::kMaxArenaBytes / sizeof(T)) return std::nullopt;
    void* start = detail::take_from(*state_, count * sizeof(T), alignof(T));
    if (start == nullptr) return std::nullopt;
    return std::span<T>(static_cast<T*>(start), count);
  }
  [[nodiscard]] QKERN_MEMBER std::optional<std::span<std::int8_t>> alloc_i8(
      std::size_t count) noexcept {
    return alloc<std::int8_t>(count);
  }
  [[nodiscard]] QKERN_MEMBER std::optional<std::span<std::int32_t>> alloc_i32(
      std::size_t count) noexcept {
    return alloc<std::int32_t>(count);
  }
  [[nodiscard]] QKERN_MEMBER std::optional<std::span<float>> alloc_f32(std::size_t count) noexcept {
    return alloc<float>(count);
  }

  /// For the weight factories and std::pmr containers. It throws std::bad_alloc when a request does
  /// not fit, frees nothing before reset(), and stays valid when the arena is moved.
  QKERN_MEMBER std::pmr::memory_resource* resource() noexcept {
    return state_ ? state_.get() : std::pmr::null_memory_resource();
  }

 private:
  std::unique_ptr<detail::ArenaState> state_;
};

inline namespace QKERN_FLAGS {

/// The bytes an arena needs for a transformer's plain int8 weights. A layer has four attention
/// matrices and two FFN matrices, each with an f32 scale and an int32 bias for every row. The heads
/// share the attention matrices, so their number does not change the size. Throws
/// std::invalid_argument if the size for `layers`, `hidden` and `ffn_mult` overflows.
inline std::size_t calculate_arena_size(std::size_t layers, std::size_t hidden,
                                        std::size_t ffn_mult, [[maybe_unused]] std::size_t heads) {
  if (layers == 0) return 0;

  bool overflowed = false;
  const auto times = [&](std::size_t a, std::size_t b) {
    std::size_t product = 0;
    overflowed |= __builtin_mul_overflow(a, b, &product);
    return product;
  };
  const auto plus = [&](std::size_t a, std::size_t b) {
    overflowed |= a > SIZE_MAX - b;
    return a + b;
  };
  const auto array = [&](std::size_t bytes) {
    return plus(bytes, detail::kArenaAlignment - 1) & ~(detail::kArenaAlignment - 1);
  };
  const auto matrix = [&](std::size_t rows, std::size_t cols) {
    const std::size_t scales = array(times(rows, sizeof(float)));
    const std::size_t biases = array(times(rows, sizeof(std::int32_t)));
    return plus(array(times(rows, cols)), plus(scales, biases));
  };

  const std::size_t ffn_width = times(hidden, ffn_mult);
  const std::size_t attention = times(4, matrix(hidden, hidden));
  const std::size_t ffn = plus(matrix(ffn_width, hidden), matrix(hidden, ffn_width));
  const std::size_t total = times(layers, plus(attention, ffn));
  if (overflowed) {
    detail::fail_in("calculate_arena_size",
                    "the size for layers %zu, hidden %zu and ffn_mult %zu overflows, expected at "
                    "most %zu bytes",
                    layers, hidden, ffn_mult, SIZE_MAX);
  }
  return total;
}

}  // namespace QKERN_FLAGS
}  // namespace qkern
