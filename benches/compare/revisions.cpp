#include "compare/revisions.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <set>
#include <thread>
#include <utility>

#include "runs/run.hpp"
#include "support/progress.hpp"
#include "support/result_file.hpp"

namespace qkern::compare {
namespace {

namespace fs = std::filesystem;

constexpr process::Seconds kVersionLimit{300};
constexpr process::Seconds kBuildLimit{2 * 60 * 60};
constexpr std::size_t kCachedBuilds = 8;
constexpr const char* kLockFile = "qkern-compare.lock";

// Moving a hot function within its page can change its time by several percent, in every launch.
// When each function starts a page, an edit to one leaves the others' offsets as they were.
constexpr const char* kPagePerFunction =
    "SECTIONS { .text.pages : SUBALIGN(4096) { *(.text .text.*) } } INSERT BEFORE .text;\n";

// Through CMake and not CXXFLAGS, which a flag or the project's own setting would replace.
constexpr const char* kLayoutHook = "CMAKE_PROJECT_INCLUDE_BEFORE";
constexpr const char* kLayoutOptions = R"cmake(include_guard(GLOBAL)
add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-ffunction-sections>)
add_link_options(-ffunction-sections "-T${CMAKE_CURRENT_LIST_DIR}/page-per-function.ld")
)cmake";

std::string variable(const char* name, const std::string& fallback = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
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
  for (const std::string& argument : options.cmake_arguments) {
    if (options.keep_layout || argument.find(kLayoutHook) == std::string::npos) continue;
    throw InputError(fmt::format(
        "{} is how each function gets its page. To set it, add --keep-layout.", kLayoutHook));
  }
  arguments.insert(arguments.end(), options.cmake_arguments.begin(), options.cmake_arguments.end());
  return arguments;
}

std::string describe_compiler(const std::string& compiler) {
  if (!process::find_program(compiler)) return compiler + '\n';
  return compiler + '\n' + process::run({{compiler, "--version"}}, kVersionLimit).out;
}

// Everything outside the sources that shapes a build, so that a stale one is never reused.
std::string describe_toolchain(const std::vector<std::string>& arguments) {
  std::string text =
      describe_compiler(variable("CXX", "c++")) + describe_compiler(variable("CC", "cc"));
  for (const char* name : {"CXXFLAGS", "CFLAGS", "ASMFLAGS", "CUDAFLAGS", "HIPFLAGS", "LDFLAGS",
                           "CMAKE_TOOLCHAIN_FILE", "CMAKE_PREFIX_PATH"}) {
    text += fmt::format("{}={}\n", name, variable(name));
  }
  return fmt::format("{}{}", text, fmt::join(arguments, "\n"));
}

// Another comparison may evict the folder at any moment until the lock is held.
bool try_lock(process::Descriptor& lock, const fs::path& folder) {
  lock.reset(open((folder / kLockFile).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!lock.is_open() && errno != ENOENT) throw InputError(folder, std::strerror(errno));
  struct stat file {};
  return flock(lock.get(), LOCK_EX | LOCK_NB) == 0 && fstat(lock.get(), &file) == 0 &&
         file.st_nlink > 0;
}

std::optional<fs::path> find_built_program(const fs::path& build, const std::string& target) {
  if (!exists(build)) return std::nullopt;
  if (auto usual = process::find_program(build / "bin" / target)) return usual;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(build)) {
    if (entry.path().filename() != target) continue;
    if (auto program = process::find_program(entry.path())) return program;
  }
  return std::nullopt;
}

}  // namespace

Builder::Builder(Repository repository, BuildOptions options)
    : repository_(std::move(repository)),
      options_(std::move(options)),
      project_(repository_.find_project(options_.source)),
      configure_arguments_(configure_arguments(options_)),
      recipe_(
          fmt::format("{}\n{}\n{}\n{}\n{}", describe_toolchain(configure_arguments_),
                      options_.keep_layout ? "" : std::string(kLayoutOptions) + kPagePerFunction,
                      options_.target, (repository_.root() / project_).string(),
                      fmt::join(repository_.submodules(), "\n"))) {
  options_.cache =
      fs::weakly_canonical(fs::absolute(options_.cache.empty() ? default_cache() : options_.cache));
}

std::array<fs::path, 2> Builder::build(const Revision& first, const Revision& second) {
  // In one order for every comparison, so that two cannot wait for each other.
  for (const fs::path& folder : std::set{folder_of(first), folder_of(second)}) lock(folder);
  return {build_locked(first), build_locked(second)};
}

fs::path Builder::folder_of(const Revision& revision) const {
  return options_.cache / fmt::format("{:.16}-{:016x}",
                                      revision.commit.empty() ? "tree" : revision.commit,
                                      std::hash<std::string>()(recipe_));
}

fs::path Builder::build_locked(const Revision& revision) const {
  const bool working_tree = revision.commit.empty();
  const fs::path folder = folder_of(revision);
  const auto built_program = [&] { return find_built_program(folder / "build", options_.target); };
  const fs::path finished = folder / "finished";
  if (const auto program = built_program(); program && !working_tree && exists(finished)) {
    options_.on_step("Using the cached build of " + revision.label);
    return *program;
  }
  options_.on_step(fmt::format("Building {} in {}", revision.label, folder.string()));
  if (working_tree) {
    repository_.mirror_working_tree(folder / "source", options_.cache);
  } else if (!exists(folder / "source")) {
    fs::remove_all(folder / "partial");
    for (const std::string& path : repository_.export_commit(revision.commit, folder / "partial")) {
      options_.on_step(fmt::format("The submodule {} is not checked out, and is left empty", path));
    }
    fs::rename(folder / "partial", folder / "source");
  }
  repository_.lend_history(revision.commit, folder / "source");
  // Objects may stay, but an earlier build's cached defaults, or its program, would hide a change.
  fs::remove(folder / "build" / "CMakeCache.txt");
  while (const auto stale = built_program()) fs::remove(*stale);
  compile(revision, folder);
  const std::optional<fs::path> program = built_program();
  if (!program) throw InputError(revision.label, "the build made no program " + options_.target);
  std::ofstream(finished) << recipe_ << '\n';
  evict_old_builds();
  return *program;
}

void Builder::compile(const Revision& revision, const fs::path& folder) const {
  std::vector<std::string> configure{"cmake", "-S", "source" / project_, "-B", "build"};
  configure.insert(configure.end(), configure_arguments_.begin(), configure_arguments_.end());
  const std::string jobs =
      variable("CMAKE_BUILD_PARALLEL_LEVEL",
               std::to_string(std::max(1U, std::thread::hardware_concurrency())));
  const std::vector<std::string> build{"cmake",         "--build",    "build", "--target",
                                       options_.target, "--parallel", jobs};
  // The base folder lets ccache share objects between revisions.
  const std::vector<std::string> environment{"CCACHE_BASEDIR=" + folder.string(),
                                             "MAKEFLAGS",
                                             "GIT_DIR",
                                             "GIT_WORK_TREE",
                                             "GIT_INDEX_FILE",
                                             "GIT_CEILING_DIRECTORIES=" + folder.string()};
  if (!options_.keep_layout) {
    const fs::path hook = folder / "page-per-function.cmake";
    bench::replace_file(hook, kLayoutOptions);
    bench::replace_file(folder / "page-per-function.ld", kPagePerFunction);
    configure.push_back(fmt::format("-D{}={}", kLayoutHook, hook.string()));
  }
  for (const std::vector<std::string>& step : {configure, build}) {
    process::Command command{step, environment, folder};
    command.while_waiting = [&] { bench::show_progress("Building " + revision.label); };
    const process::Result result = process::run(command, kBuildLimit);
    if (!result.ok()) {
      throw InputError(fmt::format("{} does not build: cmake {}\n{}{}", revision.label,
                                   result.describe(), result.out, result.err));
    }
  }
}

void Builder::lock(const fs::path& folder) {
  process::Descriptor& lock = locks_.emplace_back();
  for (bool announced = false;; announced = true) {
    fs::create_directories(folder);
    if (try_lock(lock, folder)) break;
    if (!announced) options_.on_step("Waiting for another comparison to leave " + folder.string());
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    process::throw_if_interrupted();
  }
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
