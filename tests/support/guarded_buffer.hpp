// Buffers that fault when a kernel touches a byte beyond them, with or without a sanitizer.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <vector>

#include "support/pages.hpp"

namespace qkern::test {

// A buffer can touch a page boundary at only one end, so tests try each.
enum class Placement {
  after_guard,   // the byte before the first faults
  before_guard,  // the byte after the last faults
  unaligned,     // one element past a page boundary, so aligned for no vector
};

inline constexpr Placement kPlacements[] = {Placement::after_guard, Placement::before_guard,
                                            Placement::unaligned};

template <typename T>
class GuardedBuffer {
 public:
  GuardedBuffer(std::size_t count, Placement placement) {
    const std::size_t page = page_bytes();
    const std::size_t usable_bytes = ((count + 1) * sizeof(T) + page - 1) / page * page;
    const std::size_t mapped_bytes = usable_bytes + 2 * page;
    void* start = reserve_pages(mapped_bytes);
    if (start == nullptr) die("reserve_pages");
    mapping_ = {static_cast<std::byte*>(start), mapped_bytes};
    usable_ = mapping_.subspan(page, usable_bytes);
    if (!open_pages(usable_)) die("open_pages");

    std::size_t offset = 0;
    if (placement == Placement::before_guard) offset = usable_bytes - count * sizeof(T);
    if (placement == Placement::unaligned) offset = sizeof(T);
    values_ = {reinterpret_cast<T*>(usable_.data() + offset), count};
    std::fill(usable_.begin(), usable_.end(), kFiller);
  }

  GuardedBuffer(const std::vector<T>& values, Placement placement)
      : GuardedBuffer(values.size(), placement) {
    std::copy(values.begin(), values.end(), values_.begin());
  }

  GuardedBuffer(const GuardedBuffer&) = delete;
  GuardedBuffer& operator=(const GuardedBuffer&) = delete;
  ~GuardedBuffer() { free_pages(mapping_); }

  std::span<T> span() const { return values_; }
  std::vector<T> to_vector() const { return {values_.begin(), values_.end()}; }

  // Whether the accessible bytes on either side of the values are as they were made.
  bool margins_intact() const {
    const auto is_filler = [](std::byte byte) { return byte == kFiller; };
    std::byte* first = reinterpret_cast<std::byte*>(values_.data());
    return std::all_of(usable_.data(), first, is_filler) &&
           std::all_of(first + values_.size_bytes(), usable_.data() + usable_.size(), is_filler);
  }

 private:
  // As a float this is a NaN, so an output left unwritten or a stray read shows in the result.
  static constexpr std::byte kFiller{0xff};

  [[noreturn]] static void die(const char* call) {
    std::perror(call);
    std::abort();
  }

  std::span<std::byte> mapping_;
  std::span<std::byte> usable_;
  std::span<T> values_;
};

}  // namespace qkern::test
