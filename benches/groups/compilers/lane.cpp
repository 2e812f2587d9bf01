#include "groups/compilers/lane.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cfenv>
#include <fstream>
#include <functional>
#include <utility>

#include "harness/group.hpp"

namespace qkern::bench::compilers {
namespace {

namespace fs = std::filesystem;

constexpr process::Seconds kCompileLimit{600};

std::vector<std::string> split_words(std::string_view text) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (const char c : text) {
    if (quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (c == quote) {
      quote = 0;
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) throw UsageError(fmt::format("--lane: unclosed quote in '{}'", text));
  return words;
}

// A name is part of a row's name, which filters read as a regular expression.
bool is_name_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-';
}

// "g++ -O3 -march=native" becomes "gxx_O3_march_native".
std::string name_from_command(const Lane& lane) {
  std::string name = fs::path(lane.compiler).filename();
  for (const std::string& flag : lane.flags) {
    name += '_' + flag.substr(std::min(flag.find_first_not_of('-'), flag.size()));
  }
  std::replace(name.begin(), name.end(), '+', 'x');
  std::replace_if(name.begin(), name.end(), std::not_fn(is_name_character), '_');
  return name;
}

// An installed program finds the headers beside it, and one in a build tree in the sources.
std::vector<std::string> qkern_include_flags() {
  const fs::path installed =
      fs::read_symlink("/proc/self/exe").parent_path() / QKERN_INCLUDE_FROM_BIN;
  const bool is_installed = fs::exists(installed / "qkern/qkern.hpp");
  // -idirafter, since -isystem /usr/include breaks the standard library's #include_next.
  return {"-I" + (is_installed ? installed.string() : QKERN_SOURCE_INCLUDE), "-idirafter",
          QKERN_XSIMD_INCLUDE};
}

void write_sources(const fs::path& folder) {
  for (const SourceFile& file : workload_sources()) {
    std::ofstream out(folder / file.name);
    if (!(out << file.text).flush()) {
      throw std::runtime_error(fmt::format("cannot write {}", (folder / file.name).string()));
    }
  }
}

}  // namespace

std::vector<Lane> default_lanes() {
  return {{"gcc_O0", "g++", {"-O0"}},
          {"gcc_O2", "g++", {"-O2"}},
          {"gcc_O3_native", "g++", {"-O3", "-march=native"}},
          {"clang_O0", "clang++", {"-O0"}},
          {"clang_O2", "clang++", {"-O2"}},
          {"clang_O3_native", "clang++", {"-O3", "-march=native"}}};
}

Lane parse_lane(std::string_view text) {
  const std::vector<std::string> words = split_words(text);
  Lane lane;
  if (!words.empty()) {
    lane.compiler = words.front();
    lane.flags.assign(words.begin() + 1, words.end());
  }
  if (const std::size_t equals = lane.compiler.find('='); equals != std::string::npos) {
    lane.name = lane.compiler.substr(0, equals);
    lane.compiler.erase(0, equals + 1);
  } else {
    lane.name = name_from_command(lane);
  }
  if (lane.compiler.empty() || lane.compiler.starts_with('-')) {
    throw UsageError(fmt::format("--lane: expected [NAME=]COMPILER FLAG..., got '{}'", text));
  }
  if (lane.name.empty() || !std::all_of(lane.name.begin(), lane.name.end(), is_name_character)) {
    throw UsageError(
        fmt::format("--lane: a name has only letters, digits, _ and -, got '{}'", lane.name));
  }
  return lane;
}

std::string describe_lane(const Lane& lane) {
  const std::string text = process::run({{lane.compiler, "-dumpversion"}}, kCompileLimit).out;
  return fmt::format("{} {} {}", lane.compiler, text.substr(0, text.find('\n')),
                     fmt::join(lane.flags, " "));
}

Build::Build(const Lane& lane, const WorkloadInfo& workload, int samples) {
  write_sources(folder());
  const auto compiler = process::find_program(lane.compiler);
  if (!compiler) throw std::runtime_error(lane.compiler + " was not found");

  // Hidden and symbolic, or the loader would bind every lane to one copy of each inline function.
  std::vector<std::string> arguments{fs::absolute(*compiler), "-std=c++20",    "-shared", "-fPIC",
                                     "-fvisibility=hidden",   "-Wl,-Bsymbolic"};
  if (workload.uses_qkern()) {
    for (std::string& flag : qkern_include_flags()) arguments.push_back(std::move(flag));
  }
  arguments.insert(arguments.end(), lane.flags.begin(), lane.flags.end());
  arguments.insert(arguments.end(), {fmt::format("{}.cpp", workload.name), "-o", library()});
  const process::Command command{.arguments = arguments,
                                 .environment = {"TMPDIR=" + folder().string(), "CCACHE_DISABLE=1"},
                                 .directory = folder()};

  for (int sample = 0; sample < samples; ++sample) {
    const auto start = std::chrono::steady_clock::now();
    const process::Result result = process::run(command, kCompileLimit);
    times_.emplace_back(std::chrono::steady_clock::now() - start);
    if (!result.ok()) {
      throw std::runtime_error(
          fmt::format("{} {}: {}{}", lane.compiler, result.describe(), result.out, result.err));
    }
  }
  if (!fs::exists(library())) throw std::runtime_error(lane.compiler + " wrote no library");
}

Entries load(const fs::path& library) {
  // A library linked with -ffast-math turns on flush-to-zero as it loads, for every later lane too.
  std::fenv_t floating_point;
  std::fegetenv(&floating_point);
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  std::fesetenv(&floating_point);
  if (handle == nullptr) throw std::runtime_error(fmt::format("cannot load: {}", dlerror()));

  const Entries entries{.workload = dlsym(handle, "workload"), .prepare = dlsym(handle, "prepare")};
  if (entries.workload == nullptr) throw std::runtime_error("the library exports no workload");
  return entries;
}

}  // namespace qkern::bench::compilers
