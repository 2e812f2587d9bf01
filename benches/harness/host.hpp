// What the operating system says about this machine.
#pragma once

#include <cstddef>
#include <string>

namespace qkern::bench {

std::string cpu_model();

/// Bytes that this process can still take, within its control group's limit too.
std::size_t available_memory();

/// Data cache sizes in bytes. `last` equals `l2` on a CPU with two levels.
struct CacheSizes {
  std::size_t l1 = 0;
  std::size_t l2 = 0;
  std::size_t last = 0;
  std::size_t all_last =
      0;  ///< Every last-level cache together, where groups of cores each have one.
};

/// Falls back on typical sizes where the system names none.
const CacheSizes& cache_sizes();

}  // namespace qkern::bench
