// Which CPUs a thread may run on, and how much of them its container may use.
#pragma once

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <cstddef>
#include <cstdio>
#include <cstring>

#include "qkern/base/config.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

#if defined(__linux__)

class CpuSet {
 public:
  static CpuSet of_this_thread() noexcept {
    CpuSet set;
    sched_getaffinity(0, sizeof set.cpus_, set.cpus_);
    return set;
  }

  void add(int cpu) noexcept { CPU_SET_S(static_cast<std::size_t>(cpu), sizeof cpus_, cpus_); }
  [[nodiscard]] int count() const noexcept { return CPU_COUNT_S(sizeof cpus_, cpus_); }
  void confine(pthread_t thread) const noexcept {
    pthread_setaffinity_np(thread, sizeof cpus_, cpus_);
  }
  bool operator==(const CpuSet& other) const noexcept {
    return CPU_EQUAL_S(sizeof cpus_, cpus_, other.cpus_);
  }

 private:
  cpu_set_t cpus_[8]{};  // Linux has up to 8,192
};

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

/// The tightest CPU quota on this process's control group and its parents, or 0 if there is none.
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

#else

/// A new thread does not inherit its maker's affinity here, so only the number matters.
class CpuSet {
 public:
  static CpuSet of_this_thread() noexcept {
    CpuSet set;
#if defined(_WIN32)
    set.count_ = pthread_num_processors_np();
#else
    set.count_ = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
#endif
    return set;
  }

  void add(int /*cpu*/) noexcept {
    ++count_;
  }
  [[nodiscard]] int count() const noexcept {
    return count_;
  }
  void confine(pthread_t /*thread*/) const noexcept {}
  bool operator==(const CpuSet&) const = default;

 private:
  int count_ = 0;
};

inline int container_cpu_quota() noexcept {
  return 0;
}

#endif

}  // namespace qkern::detail::inline QKERN_FLAGS
