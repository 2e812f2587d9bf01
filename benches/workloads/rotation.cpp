#include "workloads/rotation.hpp"

#include "workloads/stress.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace qkern::bench {
namespace {

#if defined(__x86_64__)

// Intel's older instruction waits for each line before the next.
bool has_clflushopt() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) != 0 && (ebx & bit_CLFLUSHOPT) != 0;
}

void evict_line(const std::byte& line) {
  static const bool overlapping = has_clflushopt();
  if (overlapping) {
    asm volatile("clflushopt %0" : : "m"(line));
  } else {
    asm volatile("clflush %0" : : "m"(line));
  }
}

void await_evictions() {
  asm volatile("mfence" : : : "memory");
}

#else

void evict_line(const std::byte& line) {
  asm volatile("dc civac, %0" : : "r"(&line) : "memory");
}

void await_evictions() {
  asm volatile("dsb ish" : : : "memory");
}

#endif

}  // namespace

std::size_t cold_copies(std::size_t bytes) {
  return footprint_within(Level::memory, Mode::kAllThreads) / std::max<std::size_t>(bytes, 1) + 1;
}

void evict_from_caches(const Weights& weights) {
  const std::span<const std::byte> block = weights.packed().memory();
  constexpr std::size_t kLineBytes = 64;
  for (std::size_t offset = 0; offset < block.size(); offset += kLineBytes) {
    evict_line(block[offset]);
  }
  await_evictions();
}

}  // namespace qkern::bench
