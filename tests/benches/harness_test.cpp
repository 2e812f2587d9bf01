// The generic main: exit statuses, failed rows, and the files that a run leaves.
#include <csignal>

#include "benches/program_fixture.hpp"

namespace qkern::bench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::UnorderedElementsAre;

constexpr const char* kRight = "--benchmark_filter=trial/right";

class Harness : public ProgramFixture {
 protected:
  [[nodiscard]] Strings files_in(const std::string& folder) const {
    Strings names;
    for (const auto& entry : std::filesystem::directory_iterator(path(folder))) {
      names.push_back(entry.path().filename());
    }
    return names;
  }

  [[nodiscard]] Json events_in(const std::string& file) const {
    Json events;
    for (const std::string& line : lines_of(read(file))) events.push_back(Json::parse(line));
    return events;
  }
};

TEST_F(Harness, RefusesBadUsageAndLeavesTheOutputFileAlone) {
  write("out.json", "earlier");
  const std::vector<std::pair<std::string, std::string>> causes{
      {"--benchmark_filter=nothing", "no benchmark matches the filter 'nothing'"},
      {"--benchmark_filter=(", "not a valid regular expression"},
      {"--no-such-flag", "--no-such-flag"},
      {"stray", "stray"},
      {"--benchmark_format=xml", "xml"},
      {"--benchmark_time_unit=weeks", "weeks"},
      {"--benchmark_min_time=soon", "soon"},
      {"--benchmark_repetitions=0", "--benchmark_repetitions"},
      {"--benchmark_context=key", "key=value"},
      {"--samples=missing/samples.jsonl", "missing/samples.jsonl"},
      {"--samples=./out.json", "both name"},
      {"--results-dir=out.json/folder", "out.json/folder"},
      {"--benchmark_out=missing/out.json", "No such file or directory"},
      {"--benchmark_out=.", "Is a directory"}};
  for (const auto& [argument, cause] : causes) {
    expect_refusal(TRIAL_BENCH, {kRight, "--benchmark_out=out.json", argument}, cause);
  }
  EXPECT_EQ(read("out.json"), "earlier");
  EXPECT_THAT(files_in("."), ElementsAre("out.json"));
}

TEST_F(Harness, ReportsAWriteThatFailsAfterTheRun) {
  expect_refusal(TRIAL_BENCH, {kRight, "--benchmark_out=/dev/full"}, "No space left");
}

TEST_F(Harness, AWrongKernelGetsNoTimeAndTheOtherRowsGoOn) {
  const Json rows =
      report_of(TRIAL_BENCH, {"--benchmark_filter=right|wrong|busy"}, 1)["benchmarks"];
  ASSERT_THAT(column_of(rows, "name"),
              ElementsAre("trial/right", "trial/wrong", "trial/busy_moment"));
  EXPECT_EQ(rows[0]["error"], 0);
  EXPECT_GT(rows[0]["reference_ns"], 0);
  EXPECT_GT(rows[0]["mean_over_best"], 0.999);
  EXPECT_EQ(rows[1]["error_occurred"], true);
  EXPECT_THAT(rows[1]["error_message"], HasSubstr("wrong result: out[1, 0]"));
  EXPECT_EQ(rows[1]["real_time"], 0);
}

TEST_F(Harness, AWrongKernelFailsEveryRepetition) {
  const auto result = run(TRIAL_BENCH, {"--benchmark_filter=wrong", "--benchmark_repetitions=3"});
  EXPECT_EQ(result.describe(), "exited with status 1");
  EXPECT_THAT(result.out, HasSubstr("ERROR"));
  EXPECT_THAT(result.err, HasSubstr("trial/wrong failed"));
}

TEST_F(Harness, ARowUnderHalfItsFloorFails) {
  const Json report = report_of(TRIAL_BENCH, {"--benchmark_filter=away", "--samples=log"}, 1);
  EXPECT_THAT(report["benchmarks"][0]["error_message"], HasSubstr("under half the floor"));
  EXPECT_EQ(events_in("log")[3]["verdict"], "failed");
}

TEST_F(Harness, TheCeilingIsMeasuredAgainBeforeARowFails) {
  EXPECT_EQ(report_of(TRIAL_BENCH, {"--benchmark_filter=busy"})["benchmarks"][0]["floor_ns"], 0);
}

TEST_F(Harness, ASelfTimedRowReportsItsOwnTime) {
  const Json row = report_of(TRIAL_BENCH, {"--benchmark_filter=self_timed$"})["benchmarks"][0];
  EXPECT_EQ(row["name"], "trial/self_timed/manual_time");
  EXPECT_EQ(row["real_time"], 0.25e9);
}

TEST_F(Harness, InputsAreBuiltOnceAndFreedAfterTheirRow) {
  const Json report = report_of(TRIAL_BENCH, {"--benchmark_filter=alone"});
  EXPECT_EQ(report["benchmarks"][1]["built_before"], 1);
  EXPECT_EQ(report["benchmarks"][1]["alive_before"], 0);
}

TEST_F(Harness, AContestEndsBeforeTheNextBegins) {
  const Json report = report_of(TRIAL_BENCH, {"--benchmark_filter=contest"});
  std::string order;
  for (const Json& row : report["benchmarks"]) {
    if (row.value("aggregate_name", "") != "median") continue;
    order += row["run_name"].get<std::string>().substr(std::string("trial/contest/").size(), 1);
    EXPECT_LE(row["alive_before"], 1);
    EXPECT_LE(row["built_before"], 3);
  }
  EXPECT_EQ(order, "1122");
}

TEST_F(Harness, AnUnavailableRowIsExplainedWhenAskedFor) {
  expect_refusal(TRIAL_BENCH, {"--benchmark_filter=device/copy"}, "unavailable: there is none");
  EXPECT_THAT(run(TRIAL_BENCH, {kRight}).err, Not(HasSubstr("unavailable")));
  EXPECT_EQ(report_of(TRIAL_BENCH, {kRight})["context"]["unavailable/trial/device"],
            "there is none");
}

TEST_F(Harness, AGoodRunReplacesTheOutputFileThroughALink) {
  write("real.json", "earlier");
  std::filesystem::create_symlink("real.json", path("link.json"));
  EXPECT_TRUE(run(TRIAL_BENCH, {kRight, "--benchmark_out=link.json"}).ok());
  EXPECT_THAT(column_of(Json::parse(read("real.json"))["benchmarks"], "name"),
              ElementsAre("trial/right"));
  EXPECT_THAT(files_in("."), UnorderedElementsAre("real.json", "link.json"));
}

TEST_F(Harness, AFailedRunIsSavedBesideAnEarlierFile) {
  write("out.json", "earlier");
  EXPECT_EQ(run(TRIAL_BENCH, {"--benchmark_filter=wrong", "--benchmark_out=out.json"}).code, 1);
  EXPECT_EQ(read("out.json"), "earlier");
  EXPECT_EQ(Json::parse(read("out.failed.json"))["benchmarks"][0]["error_occurred"], true);
}

TEST_F(Harness, AnInterruptedRunChangesNoFile) {
  write("out.json", "earlier");
  const auto result = run(TRIAL_BENCH, {"--benchmark_filter=right|interrupted",
                                        "--benchmark_out=out.json", "--results-dir=results"});
  EXPECT_EQ(result.end, process::Result::End::signalled);
  EXPECT_EQ(read("out.json"), "earlier");
  EXPECT_THAT(files_in("."), UnorderedElementsAre("out.json", "results"));
  EXPECT_THAT(files_in("results"), IsEmpty());
}

TEST_F(Harness, RunsAreNamedByCommitAndNeverOverwritten) {
  for (const char* name : {"results/abc1234.json", "results/abc1234-2.json"}) {
    EXPECT_THAT(run(TRIAL_BENCH, {kRight, "--results-dir=results"}).out, HasSubstr(name));
    EXPECT_EQ(Json::parse(read(name))["context"]["commit"], "abc1234");
  }
  EXPECT_EQ(files_in("results").size(), 2);
}

TEST_F(Harness, SamplesFollowTheRun) {
  write("log", "earlier");
  EXPECT_TRUE(run(TRIAL_BENCH, {kRight, "--samples=log", "--benchmark_repetitions=3"}).ok());
  const Json events = events_in("log");
  ASSERT_THAT(column_of(events, "event"), ElementsAre("run_start", "validation", "sample", "sample",
                                                      "sample", "summary", "floor", "run_end"));
  std::vector<double> times{events[2]["real_ns"], events[3]["real_ns"], events[4]["real_ns"]};
  std::ranges::sort(times);
  EXPECT_EQ(events[5]["min_ns"], times[0]);
  EXPECT_EQ(events[5]["median_ns"], times[1]);
  EXPECT_DOUBLE_EQ(events[5]["p75_ns"], (times[1] + times[2]) / 2);
  EXPECT_EQ(events[5]["max_ns"], times[2]);
  for (const Json& event : events) EXPECT_EQ(event["version"], 1);
  EXPECT_EQ(read("log.previous"), "earlier");
}

TEST_F(Harness, AKilledRunLeavesWholeSampleLines) {
  EXPECT_EQ(run(TRIAL_BENCH, {"--benchmark_filter=right|killed", "--samples=log"}).code, SIGKILL);
  const Strings events = column_of(events_in("log"), "event");
  EXPECT_EQ(std::ranges::count(events, "sample"), 20);
  EXPECT_EQ(events.back(), "validation");
}

TEST_F(Harness, CountersAreRealOrLeftOutWithOneNotice) {
  const auto result =
      run(TRIAL_BENCH, {"--benchmark_filter=right|busy", "--counters", "--benchmark_out=out.json"});
  const Json report = Json::parse(read("out.json"));
  const bool absent = report["context"].contains("unavailable/counters");
  EXPECT_EQ(lines_of(result.err).size(), absent ? 1 : 0) << result.err;
  for (const char* field : {"cycles", "instructions", "instructions_per_cycle"}) {
    EXPECT_EQ(report["benchmarks"][0].contains(field), !absent);
    EXPECT_GT(report["benchmarks"][0].value(field, 1.0), 0);
  }
}

TEST_F(Harness, TakesGoogleBenchmarksOtherFlags) {
  const Json report =
      report_of(TRIAL_BENCH, {kRight, "--benchmark_repetitions=2",
                              "--benchmark_report_aggregates_only=true", "--benchmark_time_unit=us",
                              "--benchmark_context=site=lab", "--benchmark_min_time=0.0001s",
                              "--benchmark_out=out.csv", "--benchmark_out_format=csv"});
  EXPECT_THAT(column_of(report["benchmarks"], "aggregate_name"),
              ElementsAre("mean", "median", "stddev", "cv"));
  EXPECT_EQ(report["benchmarks"][0]["time_unit"], "us");
  EXPECT_EQ(report["context"]["site"], "lab");
  EXPECT_THAT(read("out.csv"), HasSubstr("\"trial/right_median\","));
}

TEST_F(Harness, APlainSuiteGetsStrictJsonAndExitStatuses) {
  const Json report =
      report_of(PLAIN_SUITE, {"--benchmark_filter=-gives_up", "--benchmark_repetitions=2"});
  EXPECT_EQ(report["benchmarks"][0]["always_zero"], 0);
  EXPECT_FALSE(report["benchmarks"][0].contains("not_a_number"));
  EXPECT_GT(report["benchmarks"][0]["reference_ns"], 0);
  EXPECT_EQ(run(PLAIN_SUITE, {}).code, 1);
  EXPECT_THAT(lines_of(run(PLAIN_SUITE, {"--benchmark_list_tests"}).out),
              ElementsAre("awkward_values", "gives_up"));
  expect_refusal(PLAIN_SUITE, {"--benchmark_filter=nothing"}, "no benchmark matches");
}

}  // namespace
}  // namespace qkern::bench
