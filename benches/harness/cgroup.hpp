#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace qkern::bench {

/// The tightest memory limit, in bytes, on a process's control group and those above it, under
/// cgroups version 1 or 2. `process` is its folder in /proc.
std::optional<std::size_t> cgroup_memory_limit(const std::filesystem::path& process = "/proc/self");

}  // namespace qkern::bench
