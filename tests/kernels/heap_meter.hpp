// Counts what passes through the global operator new, which heap_meter.cpp replaces.
#pragma once

#include <cstddef>

namespace qkern::test {

// Covers all threads, from its construction on. Use one at a time.
class HeapMeter {
 public:
  HeapMeter();

  std::size_t allocations() const;
  std::ptrdiff_t bytes_held() const;
  std::ptrdiff_t peak_bytes_held() const;

 private:
  std::size_t allocations_before_;
  std::ptrdiff_t bytes_before_;
};

}  // namespace qkern::test
