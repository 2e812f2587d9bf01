// A lane is a compiler and its flags. It turns a workload into a shared library.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "groups/compilers/workload.hpp"
#include "support/process.hpp"

namespace qkern::bench::compilers {

struct Lane {
  std::string name{};
  std::string compiler{};
  std::vector<std::string> flags{};
};

/// GCC and Clang, each at -O0, at -O2 and at -O3 -march=native.
std::vector<Lane> default_lanes();

/// Parses "[NAME=]COMPILER FLAG...". Quotes keep spaces in a word; nothing is expanded.
/// Throws UsageError.
Lane parse_lane(std::string_view text);

/// The compiler, its version and the flags: "g++ 12 -O2".
std::string describe_lane(const Lane& lane);

/// A workload as one lane compiled it, in a private folder that goes when this does.
class Build {
 public:
  /// Compiles `samples` times. Throws std::runtime_error with the compiler's message.
  Build(const Lane& lane, const WorkloadInfo& workload, int samples);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_.path(); }
  [[nodiscard]] std::filesystem::path library() const { return folder() / "workload.so"; }
  [[nodiscard]] const std::vector<process::Seconds>& compile_times() const { return times_; }

 private:
  process::TemporaryFolder folder_{"qkern-lane"};
  std::vector<process::Seconds> times_;
};

/// Loads a library for the life of the process; its file may then be removed.
Entries load(const std::filesystem::path& library);

}  // namespace qkern::bench::compilers
