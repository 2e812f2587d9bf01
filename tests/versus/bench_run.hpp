// Runs qkern-bench as a user would, as briefly as it allows.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "runs/run.hpp"
#include "support/process.hpp"

namespace qkern::test {

struct BenchRun : process::Result {
  process::TemporaryFolder folder;
  std::filesystem::path file = folder.path() / "run.json";
  compare::Run saved;  // Empty if it saved nothing.

  explicit BenchRun(std::vector<std::string> flags, std::vector<std::string> environment = {}) {
    flags.insert(flags.begin(), {QKERN_BENCH, "--benchmark_min_time=0.0001",
                                 "--benchmark_repetitions=2", "--benchmark_out=" + file.string()});
    Result::operator=(process::run({flags, std::move(environment)}, process::Seconds(600)));
    if (std::filesystem::exists(file)) saved = compare::read_runs(file).at(0);
  }

  const compare::Row& row(const std::string& prefix) const {
    for (const compare::Row& each : saved.rows) {
      if (each.name.starts_with(prefix)) return each;
    }
    throw std::out_of_range("no row starts with " + prefix + " in:\n" + out + err);
  }
};

}  // namespace qkern::test
