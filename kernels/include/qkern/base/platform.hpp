// Every call that only one operating system has, each with a fallback.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>

#include "qkern/base/config.hpp"

#if defined(__linux__)
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace qkern::detail::inline QKERN_FLAGS {

inline constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

/// Asks for huge pages under the whole ones that the block covers. Only a hint.
inline void advise_huge_pages([[maybe_unused]] void* block,
                              [[maybe_unused]] std::size_t bytes) noexcept {
#if defined(__linux__) && defined(MADV_HUGEPAGE)
  const std::size_t skip = -reinterpret_cast<std::uintptr_t>(block) % kHugePageBytes;
  if (bytes >= skip + kHugePageBytes) {
    madvise(static_cast<char*>(block) + skip, (bytes - skip) / kHugePageBytes * kHugePageBytes,
            MADV_HUGEPAGE);
  }
#endif
}

/// A process must ask before it uses AMX, since the registers make each signal's frame 8 KiB
/// larger.
inline bool request_amx() noexcept {
#if defined(__linux__) && defined(QKERN_X86_64)
  constexpr long kRequestPermission = 0x1023, kMatrixRegisters = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kMatrixRegisters) == 0;
#else
  return false;
#endif
}

struct ArmFeatures {
  bool dotprod = false;
  bool i8mm = false;
};

inline ArmFeatures arm_features() noexcept {
  ArmFeatures features;
#if defined(QKERN_AARCH64) && defined(__linux__)
  features.dotprod = (getauxval(AT_HWCAP) >> 20 & 1) != 0;
  features.i8mm = (getauxval(AT_HWCAP2) >> 13 & 1) != 0;
#elif defined(QKERN_AARCH64) && defined(__APPLE__)
  const auto has = [](const char* name) {
    int value = 0;
    std::size_t size = sizeof value;
    return sysctlbyname(name, &value, &size, nullptr, 0) == 0 && value != 0;
  };
  features = {has("hw.optional.arm.FEAT_DotProd"), has("hw.optional.arm.FEAT_I8MM")};
#else
#if defined(__ARM_FEATURE_DOTPROD)
  features.dotprod = true;
#endif
#if defined(__ARM_FEATURE_MATMUL_INT8)
  features.i8mm = true;
#endif
#endif
  return features;
}

/// Reads up to two numbers from a control group's file; one that is absent ("max") stays as it is.
inline void read_cgroup_numbers(const char* root, const char* group, const char* name,
                                long long& first, long long& second) noexcept {
  char path[2048];
  std::snprintf(path, sizeof path, "%s%s/%s", root, group, name);
  if (std::FILE* file = std::fopen(path, "r")) {
    [[maybe_unused]] const int count = std::fscanf(file, "%lld %lld", &first, &second);
    std::fclose(file);
  }
}

/// The whole CPUs (at least 1) that one control group may use, or 0 if it has no quota.
inline long long cgroup_cpus(const char* root, const char* group) noexcept {
  long long quota = 0;
  long long period = 0;
  read_cgroup_numbers(root, group, "cpu.max", quota, period);
  if (quota <= 0) {
    char version1_root[512];
    std::snprintf(version1_root, sizeof version1_root, "%s/cpu", root);
    read_cgroup_numbers(version1_root, group, "cpu.cfs_quota_us", quota, quota);
    read_cgroup_numbers(version1_root, group, "cpu.cfs_period_us", period, period);
  }
  if (quota <= 0 || period <= 0) return 0;
  return quota < period ? 1 : quota / period;
}

/// The tightest CPU quota on this process's control group and its parents, or 0 if there is none,
/// as on a system without these files.
inline int container_cpu_quota(const char* membership = "/proc/self/cgroup",
                               const char* root = "/sys/fs/cgroup") noexcept {
  std::FILE* file = std::fopen(membership, "r");
  if (file == nullptr) return 0;
  long long tightest = 0;
  char line[1024];
  while (std::fgets(line, sizeof line, file) != nullptr) {
    line[std::strcspn(line, "\n")] = '\0';
    char* group = std::strchr(line, '/');
    const bool governs_cpu = std::strstr(line, "::") != nullptr ||
                             std::strstr(line, "cpu,") != nullptr ||
                             std::strstr(line, "cpu:") != nullptr;
    if (group == nullptr || !governs_cpu) continue;
    for (char* end = group + std::strlen(group); end != nullptr; end = std::strrchr(group, '/')) {
      *end = '\0';
      const long long cpus = cgroup_cpus(root, group);
      if (cpus > 0 && (tightest == 0 || cpus < tightest)) tightest = cpus;
    }
  }
  std::fclose(file);
  return static_cast<int>(tightest);
}

}  // namespace qkern::detail::inline QKERN_FLAGS
