// Receives Google Benchmark's reports and passes them to the screen, the files and the groups.
#pragma once

#include <benchmark/benchmark.h>

#include <cstdint>
#include <map>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include "harness/command_line.hpp"
#include "harness/group.hpp"
#include "harness/json_output.hpp"
#include "harness/runner.hpp"
#include "harness/table.hpp"

namespace qkern::bench {

/// A report in one of Google Benchmark's formats, held in memory until the run is over.
class Transcript {
 public:
  Transcript(const std::string& format, bool with_samples);

  void begin(const benchmark::BenchmarkReporter::Context& context);
  void add(const std::vector<Run>& runs);
  [[nodiscard]] std::string finish();

 private:
  std::ostringstream text_;
  std::unique_ptr<benchmark::BenchmarkReporter> reporter_;
  bool with_samples_;
  bool csv_;
  std::vector<Run> held_;  // CSV takes its columns from the first report, so it gets only one.
};

/// One recorder may serve several calls of RunSpecifiedBenchmarks, as one run.
class Recorder final : public benchmark::BenchmarkReporter {
 public:
  struct Listeners {
    RowTable* table = nullptr;
    benchmark::BenchmarkReporter* display = nullptr;
    std::vector<Transcript*> transcripts{};
    SampleLog* log = nullptr;
    Runner* runner = nullptr;
  };

  Recorder(Listeners listeners, const CommandLine& command_line);

  bool ReportContext(const Context& context) override;
  void ReportRuns(const std::vector<Run>& runs) override;
  void Finalize() override;

  [[nodiscard]] const std::vector<Result>& results() const { return results_; }

 private:
  void finish_row(const std::vector<Run>& repetitions);
  void show_finished_rows();

  Listeners listeners_;
  bool show_samples_;
  bool started_ = false;
  std::string last_row_;
  double reference_ns_ = 0;  // for the current row
  double latest_reference_ns_ = 0;
  std::int64_t first_family_ = 0;
  std::int64_t next_family_ = 0;
  std::int64_t next_to_show_ = 0;
  std::multimap<std::int64_t, Result> unshown_;  // by family
  std::vector<Result> results_;
};

}  // namespace qkern::bench
