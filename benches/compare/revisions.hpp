// Builds the benchmark program of a git revision in a cache, away from the working tree.
#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <list>
#include <string>
#include <vector>

#include "compare/repository.hpp"
#include "support/process.hpp"

namespace qkern::compare {

struct BuildOptions {
  std::filesystem::path cache{};   // empty: qkern-compare under the user's cache folder
  std::filesystem::path source{};  // the CMake project; empty: found from the current folder
  std::string target = "qkern-bench";
  std::string filter{};  // decides whether the peers and the GPU code are needed
  std::vector<std::string> cmake_arguments{};
  bool keep_layout = false;  // true: do not start each function on a page
  std::function<void(const std::string&)> on_step = [](const std::string&) {};
};

class Builder {
 public:
  Builder(Repository repository, BuildOptions options);

  // Returns the two programs, which are safe from other comparisons while the Builder lives.
  std::array<std::filesystem::path, 2> build(const Revision& first, const Revision& second);

 private:
  std::filesystem::path folder_of(const Revision& revision) const;
  std::filesystem::path build_locked(const Revision& revision) const;
  void compile(const Revision& revision, const std::filesystem::path& folder) const;
  void lock(const std::filesystem::path& folder);
  void evict_old_builds() const;

  Repository repository_;
  BuildOptions options_;
  std::filesystem::path project_;  // from the repository's root
  std::vector<std::string> configure_arguments_;
  std::string recipe_;  // everything but the revision that shapes a build
  std::list<process::Descriptor> locks_;
};

}  // namespace qkern::compare
