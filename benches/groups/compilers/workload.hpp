// The workloads that each lane compiles, with their inputs and the results that they must give.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "harness/row.hpp"

namespace qkern::bench::compilers {

/// The functions that a lane's library exports. Only qkern's weights need `prepare`.
struct Entries {
  void* workload = nullptr;
  void* prepare = nullptr;
};

/// One workload's buffers, which all lanes share, and its oracle.
class Fixture {
 public:
  virtual ~Fixture() = default;

  /// Runs a lane once and returns its relative L2 error. Throws WrongResult on a mismatch.
  virtual double verify(const Entries& lane) = 0;
  virtual void reset_output() = 0;
  virtual void run(const Entries& lane) = 0;
};

enum class Kind {
  qkern_int8,
  qkern_f32,
  plain,
  in_place,  ///< A plain loop that reads its output, which is therefore reset before every call.
};

struct WorkloadInfo {
  std::string_view name;  ///< Also the stem of its source file.
  std::string_view size;  ///< "MxNxK"
  Work work;
  std::unique_ptr<Fixture> (*make_fixture)();
  Kind kind;

  [[nodiscard]] bool uses_qkern() const {
    return kind == Kind::qkern_int8 || kind == Kind::qkern_f32;
  }
};

std::span<const WorkloadInfo> workloads();

struct SourceFile {
  std::string_view name;
  std::string_view text;
};

/// The files of workloads/, which the build embeds so that an installed program has them.
std::span<const SourceFile> workload_sources();

}  // namespace qkern::bench::compilers
