// A git repository, which is only ever read.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace qkern::compare {

struct Revision {
  std::string label;
  std::string commit{};  // empty for the working tree
};

class Repository {
 public:
  static Repository around_current_folder();

  const std::filesystem::path& root() const { return root_; }
  Revision resolve(const std::string& name) const;  // an empty name is the working tree

  // The CMake project's folder, from the root: `chosen`, or else the outermost project that holds
  // the current folder, or else the outermost one below it.
  std::filesystem::path find_project(const std::filesystem::path& chosen) const;

  // Those that are checked out, at any depth, from the root.
  std::vector<std::string> submodules() const;

  // Writes the commit's files, with each submodule at the commit recorded for it. Returns the
  // submodules that stay empty because they are not checked out.
  std::vector<std::string> export_commit(const std::string& commit,
                                         const std::filesystem::path& folder) const;

  // Makes `folder` a copy of the files that git does not ignore, but for those in `left_out`. It
  // touches only what changed, so that the next build is incremental.
  void mirror_working_tree(const std::filesystem::path& folder,
                           const std::filesystem::path& left_out) const;

  // Makes `folder` a repository of its own, at `commit` or else at HEAD, so that a build can run
  // `git describe`. It has this one's tags, and reads its objects where they lie.
  void lend_history(const std::string& commit, const std::filesystem::path& folder) const;

 private:
  Repository(std::filesystem::path root, bool is_submodule)
      : root_(std::move(root)), is_submodule_(is_submodule) {}

  Repository submodule(const std::string& path) const { return {root_ / path, true}; }
  bool is_checked_out(const std::string& path) const { return exists(root_ / path / ".git"); }
  std::string git(std::vector<std::string> arguments,
                  std::vector<std::string> environment = {}) const;
  std::set<std::filesystem::path> working_files() const;  // of the submodules too

  std::filesystem::path root_;
  bool is_submodule_;
};

}  // namespace qkern::compare
