#include "harness/host.hpp"

#include <benchmark/benchmark.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <string_view>

#include "harness/cgroup.hpp"

namespace qkern::bench {
namespace {

// The value of the first "key : value" line, as /proc writes them.
std::optional<std::string> field_of(const char* file, std::string_view key) {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t colon = line.find(':');
    if (!line.starts_with(key) || colon == std::string::npos) continue;
    const std::size_t value = line.find_first_not_of(" \t", colon + 1);
    if (value != std::string::npos) return line.substr(value);
  }
  return std::nullopt;
}

CacheSizes read_cache_sizes() {
  constexpr std::size_t kKiB = 1024;
  constexpr std::size_t kMiB = kKiB * kKiB;
  CacheSizes sizes{.l1 = 32 * kKiB, .l2 = kMiB, .last = 32 * kMiB, .all_last = 32 * kMiB};
  const benchmark::CPUInfo& cpu = benchmark::CPUInfo::Get();
  for (const auto& cache : cpu.caches) {  // Listed from the core outwards.
    if (cache.type == "Instruction" || cache.size <= 0) continue;
    const auto bytes = static_cast<std::size_t>(cache.size);
    if (cache.level == 1) {
      sizes.l1 = bytes;
      continue;
    }
    if (cache.level == 2) sizes.l2 = bytes;
    const int instances = cache.num_sharing > 0 ? std::max(cpu.num_cpus / cache.num_sharing, 1) : 1;
    sizes.last = bytes;
    sizes.all_last = bytes * static_cast<std::size_t>(instances);
  }
  return sizes;
}

}  // namespace

std::string cpu_model() {
  constexpr const char* kCpuInfo = "/proc/cpuinfo";
  if (const auto name = field_of(kCpuInfo, "model name")) {
    // Virtual machines give several generations one name, such as "AMD EPYC".
    const auto family = field_of(kCpuInfo, "cpu family");
    const auto model = field_of(kCpuInfo, "model\t");
    return family && model ? *name + " (family " + *family + ", model " + *model + ")" : *name;
  }
  const auto implementer = field_of(kCpuInfo, "CPU implementer");
  const auto part = field_of(kCpuInfo, "CPU part");
  return implementer && part ? "Arm implementer " + *implementer + ", part " + *part : "unknown";
}

std::size_t available_memory() {
  auto bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (const auto kibibytes = field_of("/proc/meminfo", "MemAvailable")) {
    bytes = std::stoull(*kibibytes) << 10;
  }
  return std::min(bytes, cgroup_memory_limit().value_or(bytes));
}

const CacheSizes& cache_sizes() {
  static const CacheSizes sizes = read_cache_sizes();
  return sizes;
}

}  // namespace qkern::bench
