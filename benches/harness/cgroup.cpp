#include "harness/cgroup.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace qkern::bench {
namespace {

namespace fs = std::filesystem;

struct Hierarchy {
  std::string file_system;
  std::string controller;  // version 2 has one hierarchy, and names none
  std::string limit_file;
};

bool is_listed(const std::string& word, const std::string& commas) {
  return (',' + commas + ',').find(',' + word + ',') != std::string::npos;
}

// A line of /proc/PID/cgroup reads "id:controllers:path".
std::optional<fs::path> group_of(const fs::path& process, const Hierarchy& hierarchy) {
  std::ifstream lines(process / "cgroup");
  for (std::string id, controllers, path; std::getline(lines, id, ':') &&
                                          std::getline(lines, controllers, ':') &&
                                          std::getline(lines, path);) {
    if (is_listed(hierarchy.controller, controllers)) return path;
  }
  return std::nullopt;
}

// The folders from the top of a mount down to `group`'s. A container may mount only a subtree.
std::vector<fs::path> folders_down_to(const fs::path& group, const fs::path& process,
                                      const Hierarchy& hierarchy) {
  std::vector<fs::path> folders;
  std::ifstream mounts(process / "mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    if (line.find(" - " + hierarchy.file_system + ' ') == std::string::npos) continue;
    std::string skipped;
    std::string subtree;
    std::string mount_point;
    std::istringstream(line) >> skipped >> skipped >> skipped >> subtree >> mount_point;
    const fs::path below = group.lexically_relative(subtree);
    if (below.empty() || *below.begin() == "..") continue;
    folders.emplace_back(mount_point);
    for (const fs::path& name : below) folders.push_back(folders.back() / name);
  }
  return folders;
}

}  // namespace

std::optional<std::size_t> cgroup_memory_limit(const fs::path& process) {
  const std::array hierarchies{Hierarchy{"cgroup2", "", "memory.max"},
                               Hierarchy{"cgroup", "memory", "memory.limit_in_bytes"}};
  std::optional<std::size_t> tightest;
  for (const Hierarchy& hierarchy : hierarchies) {
    const std::optional<fs::path> group = group_of(process, hierarchy);
    if (!group) continue;
    for (const fs::path& folder : folders_down_to(*group, process, hierarchy)) {
      if (std::size_t limit = 0; std::ifstream(folder / hierarchy.limit_file) >> limit) {
        tightest = std::min(limit, tightest.value_or(limit));
      }
    }
  }
  return tightest;
}

}  // namespace qkern::bench
