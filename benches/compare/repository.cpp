#include "compare/repository.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <map>
#include <sstream>

#include "runs/run.hpp"
#include "support/process.hpp"
#include "support/result_file.hpp"

namespace qkern::compare {
namespace {

namespace fs = std::filesystem;

constexpr process::Seconds kGitLimit{300};
constexpr const char* kProjectFile = "CMakeLists.txt";

std::string first_line(const std::string& text) {
  return text.substr(0, text.find('\n'));
}

std::vector<std::string> entries_of(const std::string& listing) {
  std::vector<std::string> entries;
  std::istringstream stream(listing);
  for (std::string entry; std::getline(stream, entry, '\0');) entries.push_back(entry);
  return entries;
}

// The commit of each submodule in `git ls-files --stage -z`, by its path.
std::map<std::string, std::string> submodule_commits(const std::string& index) {
  constexpr std::string_view kMode = "160000 ";
  std::map<std::string, std::string> commits;
  for (const std::string& entry : entries_of(index)) {
    if (!entry.starts_with(kMode)) continue;
    commits[entry.substr(entry.find('\t') + 1)] =
        entry.substr(kMode.size(), entry.find(' ', kMode.size()) - kMode.size());
  }
  return commits;
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return (path / "").string().starts_with((folder / "").string());
}

bool same_contents(const fs::path& a, const fs::path& b) {
  if (!is_regular_file(symlink_status(a)) || !is_regular_file(symlink_status(b))) return false;
  std::ifstream first(a, std::ios::binary);
  std::ifstream second(b, std::ios::binary);
  using Bytes = std::istreambuf_iterator<char>;
  return std::equal(Bytes(first), Bytes(), Bytes(second), Bytes());
}

}  // namespace

Repository Repository::around_current_folder() {
  return {first_line(Repository({}, false).git({"rev-parse", "--show-toplevel"})), false};
}

std::string Repository::git(std::vector<std::string> arguments,
                            std::vector<std::string> environment) const {
  arguments.insert(arguments.begin(), "git");
  // A hook sets these for the outer repository.
  if (is_submodule_) {
    environment.insert(environment.begin(), {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"});
  }
  const process::Result result = process::run({arguments, environment, root_}, kGitLimit);
  if (result.ok()) return result.out;
  if (!is_submodule_) throw InputError("git " + arguments[1], first_line(result.err));
  throw InputError("the submodule " + root_.string(),
                   first_line(result.err) + ". It may need `git fetch`.");
}

Revision Repository::resolve(const std::string& name) const {
  if (name.empty()) return {"the working tree"};
  const process::Result result = process::run(
      {{"git", "rev-parse", "--verify", "--quiet", "--end-of-options", name + "^{commit}"}},
      kGitLimit);
  if (!result.ok()) {
    throw InputError(fmt::format("revision '{}' does not exist in {}. A shallow clone may lack it.",
                                 name, root_.string()));
  }
  const std::string commit = first_line(result.out);
  const std::string short_commit = commit.substr(0, 10);
  return {commit.starts_with(name) ? short_commit : name + " (" + short_commit + ")", commit};
}

fs::path Repository::find_project(const fs::path& chosen) const {
  const fs::path start = fs::canonical(chosen.empty() ? "." : chosen);
  if (!chosen.empty()) {
    if (is_within(start, root_)) return start.lexically_relative(root_);
    throw InputError("--source " + chosen.string(), "not in the repository " + root_.string());
  }
  if (exists(root_ / kProjectFile)) return ".";

  std::set<fs::path> folders;
  for (const fs::path& file : working_files()) {
    if (file.filename() == kProjectFile) folders.insert(file.parent_path());
  }
  std::vector<std::string> outermost;
  for (const fs::path& folder : folders) {  // a folder comes just before those inside it
    if (is_within(start, root_ / folder)) return folder;
    if (!is_within(root_ / folder, start)) continue;
    if (outermost.empty() || !is_within(folder, outermost.back())) outermost.push_back(folder);
  }
  if (outermost.size() == 1) return outermost[0];
  throw InputError(start,
                   outermost.empty()
                       ? "no CMake project is here. Name its folder with --source."
                       : fmt::format("holds several CMake projects: {}. Name one with --source.",
                                     fmt::join(outermost, ", ")));
}

std::vector<std::string> Repository::submodules() const {
  std::vector<std::string> paths;
  for (const auto& [path, commit] : submodule_commits(git({"ls-files", "--stage", "-z"}))) {
    if (!is_checked_out(path)) continue;
    paths.push_back(path);
    for (const std::string& inner : submodule(path).submodules()) {
      paths.push_back(fs::path(path) / inner);
    }
  }
  return paths;
}

// With a private index and no worktree, the repository keeps no trace even of a killed run.
std::vector<std::string> Repository::export_commit(const std::string& commit,
                                                   const fs::path& folder) const {
  const process::TemporaryFolder scratch("qkern-compare");
  const std::string index = "GIT_INDEX_FILE=" + (scratch.path() / "index").string();
  fs::create_directories(folder);
  git({"read-tree", "--no-sparse-checkout", "--no-recurse-submodules", commit}, {index});
  git({"checkout-index", "--all", "--prefix=" + folder.string() + "/"}, {index});

  std::vector<std::string> empty;
  for (const auto& [path, recorded] :
       submodule_commits(git({"ls-files", "--stage", "-z"}, {index}))) {
    if (!is_checked_out(path)) {
      empty.push_back(path);
      continue;
    }
    for (const std::string& inner : submodule(path).export_commit(recorded, folder / path)) {
      empty.push_back(fs::path(path) / inner);
    }
  }
  return empty;
}

void Repository::lend_history(const std::string& commit, const fs::path& folder) const {
  const auto ask = [&](std::vector<std::string> what) {
    what.insert(what.begin(), "rev-parse");
    return first_line(git(what));
  };
  const Repository copy(folder, true);
  const fs::path inside = folder / ".git";
  fs::remove_all(inside);
  copy.git({"init", "--quiet", "--template=", "--object-format=" + ask({"--show-object-format"})});
  bench::replace_file(inside / "objects/info/alternates",
                      (root_ / ask({"--git-path", "objects"})).string() + '\n');
  if (const fs::path cut = root_ / ask({"--git-path", "shallow"}); exists(cut))
    fs::copy(cut, inside);
  const std::string head = commit.empty() ? ask({"HEAD"}) : commit;
  copy.git({"update-ref", "--no-deref", "HEAD", head});
  copy.git({"fetch", "--quiet", "--no-recurse-submodules", "--no-auto-gc", root_,
            "refs/tags/*:refs/tags/*"});
  copy.git({"reset", "--quiet"});
}

std::set<fs::path> Repository::working_files() const {
  std::set<fs::path> files;
  const auto add_files = [&](const Repository& repository, const fs::path& prefix) {
    for (const std::string& name : entries_of(
             repository.git({"ls-files", "-z", "--cached", "--others", "--exclude-standard"}))) {
      const fs::path path = repository.root_ / name;
      if (is_symlink(path) || is_regular_file(path)) files.insert(prefix / name);
    }
  };
  add_files(*this, "");
  for (const std::string& path : submodules()) add_files(submodule(path), path);
  return files;
}

void Repository::mirror_working_tree(const fs::path& folder, const fs::path& left_out) const {
  std::set<fs::path> wanted = working_files();
  std::erase_if(wanted, [&](const fs::path& name) { return is_within(root_ / name, left_out); });

  fs::create_directories(folder);
  std::vector<fs::path> stale;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (is_directory(entry.symlink_status())) continue;
    const fs::path name = entry.path().lexically_relative(folder);
    if (!wanted.contains(name) || !same_contents(root_ / name, entry)) stale.push_back(entry);
  }
  for (const fs::path& path : stale) fs::remove(path);
  for (const fs::path& name : wanted) {
    if (is_regular_file(folder / name)) continue;
    fs::remove_all(folder / name);
    fs::create_directories((folder / name).parent_path());
    fs::copy(root_ / name, folder / name, fs::copy_options::copy_symlinks);
  }
}

}  // namespace qkern::compare
