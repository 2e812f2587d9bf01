#include "kernels/heap_meter.hpp"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

namespace {

std::atomic<std::size_t> allocation_count;
std::atomic<std::ptrdiff_t> live_bytes;
std::atomic<std::ptrdiff_t> peak_bytes;

void* allocate(std::size_t bytes, std::size_t alignment) {
  void* block = nullptr;
  if (posix_memalign(&block, std::max(alignment, alignof(std::max_align_t)), bytes) != 0) {
    throw std::bad_alloc();
  }
  ++allocation_count;
  const std::ptrdiff_t live = live_bytes += static_cast<std::ptrdiff_t>(malloc_usable_size(block));
  std::ptrdiff_t peak = peak_bytes;
  while (live > peak && !peak_bytes.compare_exchange_weak(peak, live)) {
  }
  return block;
}

void release(void* block) noexcept {
  live_bytes -= static_cast<std::ptrdiff_t>(malloc_usable_size(block));
  std::free(block);
}

}  // namespace

// The standard library's array and nothrow forms forward to these.
void* operator new(std::size_t bytes) {
  return allocate(bytes, 1);
}
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return allocate(bytes, static_cast<std::size_t>(alignment));
}
void operator delete(void* block) noexcept {
  release(block);
}
void operator delete(void* block, std::size_t) noexcept {
  release(block);
}
void operator delete(void* block, std::align_val_t) noexcept {
  release(block);
}
void operator delete(void* block, std::size_t, std::align_val_t) noexcept {
  release(block);
}

namespace qkern::test {

HeapMeter::HeapMeter() : allocations_before_(allocation_count), bytes_before_(live_bytes) {
  // A mapped block's usable size includes what aligning it left over: by chance, up to 2 MiB that
  // nothing touches. On the heap a block has the size that was asked for.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  peak_bytes = bytes_before_;
}

std::size_t HeapMeter::allocations() const {
  return allocation_count - allocations_before_;
}

std::ptrdiff_t HeapMeter::bytes_held() const {
  return live_bytes - bytes_before_;
}

std::ptrdiff_t HeapMeter::peak_bytes_held() const {
  return peak_bytes - bytes_before_;
}

}  // namespace qkern::test
