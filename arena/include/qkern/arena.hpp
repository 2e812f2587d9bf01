// One block of memory that holds a model's weights, and the size such a block needs.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <memory_resource>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <type_traits>

#include <qkern/detail/error.hpp>
#include <qkern/detail/platform.hpp>

namespace qkern {
namespace detail {

inline constexpr std::size_t kArenaAlignment = 64;

// No object can be larger, and sizes up to it can be rounded up without wrapping.
inline constexpr std::size_t kMaxArenaBytes = PTRDIFF_MAX;

constexpr std::size_t round_up_for_arena(std::size_t bytes) noexcept {
  return (bytes + kArenaAlignment - 1) & ~(kArenaAlignment - 1);
}

// The arena's memory and cursor. It lives on the heap so that containers holding its address are
// unaffected when the arena moves.
class ArenaBlock final : public std::pmr::memory_resource {
 public:
  explicit ArenaBlock(std::size_t capacity)
      : capacity_(capacity),
        data_(static_cast<std::byte*>(::operator new(capacity, block_alignment()))) {
    if (capacity_ >= kHugePageBytes) advise_huge_pages(data_, capacity_);
  }
  ArenaBlock(const ArenaBlock&) = delete;
  ArenaBlock& operator=(const ArenaBlock&) = delete;
  ~ArenaBlock() override { ::operator delete(data_, block_alignment()); }

  std::size_t capacity() const noexcept { return capacity_; }
  std::size_t offset() const noexcept { return offset_; }
  void reset() noexcept { offset_ = 0; }

  // Returns null, and changes nothing, if the request does not fit.
  void* take(std::size_t bytes, std::size_t alignment) noexcept {
    const auto address = reinterpret_cast<std::uintptr_t>(data_ + offset_);
    const std::size_t padding = alignment > kArenaAlignment ? (0 - address) & (alignment - 1) : 0;
    const std::size_t remaining = capacity_ - offset_;
    if (padding > remaining || bytes > remaining - padding) return nullptr;

    std::byte* start = data_ + offset_ + padding;
    offset_ += padding + round_up_for_arena(bytes);
    // Zeroing here instead of in the constructor leaves pages that are never used untouched.
    if (offset_ > zeroed_) {
      std::memset(data_ + zeroed_, 0, offset_ - zeroed_);
      zeroed_ = offset_;
    }
    return start;
  }

 private:
  static constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

  // Only whole, aligned huge pages can back a block.
  std::align_val_t block_alignment() const noexcept {
    return std::align_val_t{capacity_ >= kHugePageBytes ? kHugePageBytes : kArenaAlignment};
  }

  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    // A memory resource gives every request its own address, an empty one too.
    if (void* start = take(std::max(bytes, std::size_t{1}), alignment)) return start;
#if defined(__cpp_exceptions)
    throw std::bad_alloc();
#else
    std::fprintf(stderr, "WeightArena: %zu bytes requested, %zu remain\n", bytes,
                 capacity_ - offset_);
    std::abort();
#endif
  }
  void do_deallocate(void*, std::size_t, std::size_t) override {}
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::size_t capacity_;
  std::byte* data_;
  std::size_t offset_ = 0;
  std::size_t zeroed_ = 0;  // bytes below this have been handed out before
};

}  // namespace detail

// A bump allocator over one block. Every allocation starts on a 64-byte boundary and takes a
// multiple of 64 bytes. Memory is zero the first time it is handed out. Not thread-safe.
class WeightArena {
 public:
  explicit WeightArena(std::size_t bytes)
      : block_(std::make_unique<detail::ArenaBlock>(capacity_for(bytes))) {}

  // An arena that was moved from has no capacity.
  std::size_t capacity() const noexcept { return block_ ? block_->capacity() : 0; }
  std::size_t offset() const noexcept { return block_ ? block_->offset() : 0; }
  std::size_t remaining() const noexcept { return capacity() - offset(); }

  // Makes the whole block available again without clearing it. Ends the life of all it held.
  void reset() noexcept {
    if (block_) block_->reset();
  }

  // Returns nullopt, and changes nothing, if `count` values do not fit.
  template <typename T>
  [[nodiscard]] std::optional<std::span<T>> alloc(std::size_t count) noexcept {
    static_assert(std::is_trivially_copyable_v<T>, "the arena runs no constructor or destructor");
    if (!block_ || count > detail::kMaxArenaBytes / sizeof(T)) return std::nullopt;
    void* start = block_->take(count * sizeof(T), alignof(T));
    if (start == nullptr) return std::nullopt;
    return std::span<T>(static_cast<T*>(start), count);
  }
  [[nodiscard]] std::optional<std::span<std::int8_t>> alloc_i8(std::size_t count) noexcept {
    return alloc<std::int8_t>(count);
  }
  [[nodiscard]] std::optional<std::span<std::int32_t>> alloc_i32(std::size_t count) noexcept {
    return alloc<std::int32_t>(count);
  }
  [[nodiscard]] std::optional<std::span<float>> alloc_f32(std::size_t count) noexcept {
    return alloc<float>(count);
  }

  // For the weight factories and std::pmr containers. It throws std::bad_alloc when a request does
  // not fit, frees nothing before reset(), and stays valid when the arena is moved.
  std::pmr::memory_resource* resource() noexcept {
    return block_ ? block_.get() : std::pmr::null_memory_resource();
  }

 private:
  static std::size_t capacity_for(std::size_t bytes) {
    if (bytes > detail::kMaxArenaBytes) {
      detail::fail("WeightArena: bytes must be at most " + std::to_string(detail::kMaxArenaBytes) +
                   ", got " + std::to_string(bytes));
    }
    return detail::round_up_for_arena(bytes);
  }

  std::unique_ptr<detail::ArenaBlock> block_;
};

// The bytes an arena needs for a transformer's plain int8 weights. A layer has four attention
// matrices and two FFN matrices, each with an f32 scale and an int32 bias for every row. The heads
// share the attention matrices, so their number does not change the size.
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
    detail::fail("calculate_arena_size: the size overflows; it must be at most " +
                 std::to_string(SIZE_MAX) + " bytes, got layers " + std::to_string(layers) +
                 ", hidden " + std::to_string(hidden) + ", ffn_mult " + std::to_string(ffn_mult));
  }
  return total;
}

}  // namespace qkern
