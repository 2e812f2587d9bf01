// Builds the benchmark program of a git revision in a cache, away from the working tree.
#pragma once

#include <filesystem>
#include <functional>
#include <list>
#include <string>
#include <vector>

#include "support/process.hpp"

namespace qkern::compare {

struct BuildOptions {
  std::filesystem::path cache{};  // empty: qkern-compare under the user's cache folder
  std::string target = "qkern-bench";
  std::string filter{};  // decides whether the peers and the GPU code are needed
  std::vector<std::string> cmake_arguments{};
  bool keep_layout = false;  // true: do not start each function on a page
  std::function<void(const std::string&)> on_step = [](const std::string&) {};
};

struct Revision {
  std::string label;
  std::string commit{};  // empty for the working tree
};

// Works on the repository around the current folder, which it only reads.
class Builder {
 public:
  explicit Builder(BuildOptions options);

  Revision resolve(const std::string& name) const;  // an empty name is the working tree

  // Returns the program, which is safe from other comparisons for as long as the Builder lives.
  std::filesystem::path build(const Revision& revision);

 private:
  std::string git(std::vector<std::string> arguments,
                  std::vector<std::string> environment = {}) const;
  void export_commit(const std::string& commit, const std::filesystem::path& folder) const;
  void mirror_working_tree(const std::filesystem::path& source) const;
  void compile(const Revision& revision, const std::filesystem::path& folder) const;
  void lock(const std::filesystem::path& folder);
  void evict_old_builds() const;

  BuildOptions options_;
  std::filesystem::path repository_;
  std::vector<std::string> configure_arguments_;
  std::string toolchain_;
  std::vector<std::filesystem::path> locked_;
  std::list<process::Descriptor> locks_;
};

}  // namespace qkern::compare
