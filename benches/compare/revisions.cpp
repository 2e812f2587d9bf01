#include "compare/revisions.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <map>
#include <set>
#include <sstream>
#include <thread>
#include <utility>

#include "runs/run.hpp"

namespace qkern::compare {
namespace {

namespace fs = std::filesystem;

constexpr process::Seconds kToolLimit{300};
constexpr process::Seconds kBuildLimit{2 * 60 * 60};
constexpr std::size_t kCachedBuilds = 8;
constexpr const char* kLockFile = "qkern-compare.lock";

// Moving a hot function within its page can change its time by several percent, in every launch.
// When each function starts a page, an edit to one leaves the others' offsets as they were.
constexpr const char* kPagePerFunction =
    "SECTIONS { .text.pages : SUBALIGN(4096) { *(.text .text.*) } } INSERT BEFORE .text;\n";

std::string variable(const char* name, const std::string& fallback = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

std::string first_line(const std::string& text) {
  return text.substr(0, text.find('\n'));
}

fs::path default_cache() {
  const std::string home = variable("HOME");
  const std::string base = variable("XDG_CACHE_HOME", home.empty() ? "" : home + "/.cache");
  if (base.empty()) throw InputError("HOME is not set: name a folder with --cache");
  return fs::path(base) / "qkern-compare";
}

std::vector<std::string> configure_arguments(const BuildOptions& options) {
  const auto wanted = [&](const char* group) {
    return options.filter == "all" || options.filter.find(group) != std::string::npos;
  };
  std::vector<std::string> arguments{"-DCMAKE_BUILD_TYPE=Release", "-DQKERN_BUILD_TESTS=OFF"};
  if (!wanted("gpu") && !wanted("kernel_server")) arguments.emplace_back("-DQKERN_GPU=off");
  if (!wanted("versus")) arguments.emplace_back("-DQKERN_PEERS=OFF");
  if (process::find_program("ninja")) arguments.emplace_back("-GNinja");
  if (process::find_program("ccache")) {
    arguments.emplace_back("-DCMAKE_CXX_COMPILER_LAUNCHER=ccache");
  }
  arguments.insert(arguments.end(), options.cmake_arguments.begin(), options.cmake_arguments.end());
  return arguments;
}

// Everything outside the sources that shapes a build, so that a stale one is never reused.
std::string describe_toolchain(const std::vector<std::string>& arguments) {
  const std::string compiler = variable("CXX", "c++");
  const std::string version = process::find_program(compiler)
                                  ? process::run({{compiler, "--version"}}, kToolLimit).out
                                  : "";
  return fmt::format("{}\n{}\n{}\n{}\n{}", compiler, version, variable("CXXFLAGS"),
                     variable("LDFLAGS"), fmt::join(arguments, "\n"));
}

bool same_contents(const fs::path& a, const fs::path& b) {
  if (!is_regular_file(symlink_status(a)) || !is_regular_file(symlink_status(b))) return false;
  std::ifstream first(a, std::ios::binary);
  std::ifstream second(b, std::ios::binary);
  using Bytes = std::istreambuf_iterator<char>;
  return std::equal(Bytes(first), Bytes(), Bytes(second), Bytes());
}

bool try_lock(process::Descriptor& lock, const fs::path& folder) {
  lock.reset(open((folder / kLockFile).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!lock.is_open()) throw InputError(folder, std::strerror(errno));
  return flock(lock.get(), LOCK_EX | LOCK_NB) == 0;
}

std::optional<fs::path> find_built_program(const fs::path& build, const std::string& target) {
  if (auto usual = process::find_program(build / "bin" / target)) return usual;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(build)) {
    if (entry.path().filename() != target) continue;
    if (auto program = process::find_program(entry.path())) return program;
  }
  return std::nullopt;
}

}  // namespace

Builder::Builder(BuildOptions options)
    : options_(std::move(options)),
      configure_arguments_(configure_arguments(options_)),
      toolchain_(describe_toolchain(configure_arguments_) +
                 (options_.keep_layout ? "" : kPagePerFunction)) {
  repository_ = first_line(git({"rev-parse", "--show-toplevel"}));
  options_.cache =
      fs::weakly_canonical(fs::absolute(options_.cache.empty() ? default_cache() : options_.cache));
}

std::string Builder::git(std::vector<std::string> arguments,
                         std::vector<std::string> environment) const {
  arguments.insert(arguments.begin(), "git");
  const process::Result result =
      process::run({arguments, std::move(environment), repository_}, kToolLimit);
  if (!result.ok()) throw InputError("git " + arguments[1], first_line(result.err));
  return result.out;
}

Revision Builder::resolve(const std::string& name) const {
  if (name.empty()) return {"the working tree"};
  const process::Result result = process::run(
      {{"git", "rev-parse", "--verify", "--quiet", "--end-of-options", name + "^{commit}"}},
      kToolLimit);
  if (!result.ok()) {
    throw InputError(fmt::format("revision '{}' does not exist in {}. A shallow clone may lack it.",
                                 name, repository_.string()));
  }
  const std::string commit = first_line(result.out);
  const std::string short_commit = commit.substr(0, 10);
  return {commit.starts_with(name) ? short_commit : name + " (" + short_commit + ")", commit};
}

fs::path Builder::build(const Revision& revision) {
  const bool working_tree = revision.commit.empty();
  const std::size_t key =
      std::hash<std::string>()(toolchain_ + options_.target + repository_.string());
  const fs::path folder =
      options_.cache / fmt::format("{:.16}-{:016x}", working_tree ? "tree" : revision.commit, key);
  lock(folder);

  const fs::path finished = folder / "finished";
  if (!working_tree && exists(finished)) {
    if (const auto program = find_built_program(folder / "build", options_.target)) {
      options_.on_step("Using the cached build of " + revision.label);
      return *program;
    }
  }
  options_.on_step(fmt::format("Building {} in {}", revision.label, folder.string()));
  if (working_tree) {
    mirror_working_tree(folder / "source");
  } else if (!exists(folder / "source")) {
    export_commit(revision.commit, folder);
  }
  compile(revision, folder);
  const std::optional<fs::path> program = find_built_program(folder / "build", options_.target);
  if (!program) throw InputError(revision.label, "the build made no program " + options_.target);
  std::ofstream(finished) << toolchain_ << '\n';
  evict_old_builds();
  return *program;
}

// With a private index and no worktree, the repository keeps no trace even of a killed run.
void Builder::export_commit(const std::string& commit, const fs::path& folder) const {
  const process::TemporaryFolder scratch("qkern-compare");
  const std::string index = "GIT_INDEX_FILE=" + (scratch.path() / "index").string();
  const fs::path partial = folder / "partial";
  fs::remove_all(partial);
  fs::create_directory(partial);
  git({"read-tree", "--no-sparse-checkout", commit}, {index});
  git({"checkout-index", "--all", "--prefix=" + partial.string() + "/"}, {index});
  fs::rename(partial, folder / "source");
}

// Copies only the files that changed, so that the next build is incremental.
void Builder::mirror_working_tree(const fs::path& source) const {
  std::istringstream names(git({"ls-files", "-z", "--cached", "--others", "--exclude-standard"}));
  std::set<fs::path> wanted;
  for (std::string name; std::getline(names, name, '\0');) {
    const fs::path path = repository_ / name;
    const bool in_cache = path.string().starts_with((options_.cache / "").string());
    if (!in_cache && (is_symlink(path) || is_regular_file(path))) wanted.insert(name);
  }

  fs::create_directories(source);
  std::vector<fs::path> stale;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(source)) {
    if (is_directory(entry.symlink_status())) continue;
    const fs::path name = entry.path().lexically_relative(source);
    if (!wanted.contains(name) || !same_contents(repository_ / name, entry)) stale.push_back(entry);
  }
  for (const fs::path& path : stale) fs::remove(path);
  for (const fs::path& name : wanted) {
    if (is_regular_file(source / name)) continue;
    fs::remove_all(source / name);
    fs::create_directories((source / name).parent_path());
    fs::copy(repository_ / name, source / name, fs::copy_options::copy_symlinks);
  }
}

void Builder::compile(const Revision& revision, const fs::path& folder) const {
  std::vector<std::string> configure{"cmake", "-S", "source", "-B", "build"};
  configure.insert(configure.end(), configure_arguments_.begin(), configure_arguments_.end());
  const std::string jobs =
      variable("CMAKE_BUILD_PARALLEL_LEVEL",
               std::to_string(std::max(1U, std::thread::hardware_concurrency())));
  const std::vector<std::string> build{"cmake",         "--build",    "build", "--target",
                                       options_.target, "--parallel", jobs};
  // The base folder lets ccache share objects between revisions.
  std::vector<std::string> environment{"CCACHE_BASEDIR=" + folder.string(), "MAKEFLAGS",
                                       "GIT_CEILING_DIRECTORIES=" + folder.string()};
  if (!options_.keep_layout) {
    const fs::path script = folder / "page-per-function.ld";
    std::ofstream(script) << kPagePerFunction;
    environment.push_back("CXXFLAGS=" + variable("CXXFLAGS") + " -ffunction-sections");
    environment.push_back(
        fmt::format("LDFLAGS={} -T \"{}\"", variable("LDFLAGS"), script.string()));
  }
  for (const std::vector<std::string>& step : {configure, build}) {
    const process::Result result = process::run({step, environment, folder}, kBuildLimit);
    if (!result.ok()) {
      throw InputError(fmt::format("{} does not build: cmake {}\n{}{}", revision.label,
                                   result.describe(), result.out, result.err));
    }
  }
}

void Builder::lock(const fs::path& folder) {
  if (std::find(locked_.begin(), locked_.end(), folder) != locked_.end()) return;
  process::Descriptor& lock = locks_.emplace_back();
  for (bool announced = false;; announced = true) {
    fs::create_directories(folder);
    if (try_lock(lock, folder)) break;
    if (!announced) options_.on_step("Waiting for another comparison to leave " + folder.string());
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    process::throw_if_interrupted();
  }
  locked_.push_back(folder);
  fs::last_write_time(folder / kLockFile, fs::file_time_type::clock::now());
}

// Touches only folders that hold the lock file, since --cache may name a folder with other uses.
void Builder::evict_old_builds() const {
  std::multimap<fs::file_time_type, fs::path, std::greater<>> newest_first;
  for (const fs::directory_entry& entry : fs::directory_iterator(options_.cache)) {
    std::error_code absent;
    const fs::file_time_type used = fs::last_write_time(entry.path() / kLockFile, absent);
    if (!absent) newest_first.emplace(used, entry.path());
  }
  std::size_t rank = 0;
  for (const auto& [used, folder] : newest_first) {
    process::Descriptor lock;
    if (++rank > kCachedBuilds && try_lock(lock, folder)) fs::remove_all(folder);
  }
}

}  // namespace qkern::compare
