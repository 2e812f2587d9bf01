// The generic main: exit statuses, failed rows, and the files that a run leaves.
#include <fcntl.h>
#include <sys/file.h>

#include <csignal>

#include "benches/program_fixture.hpp"
#include "harness/cgroup.hpp"
#include "harness/repetition.hpp"
#include "harness/resident.hpp"

namespace qkern::bench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;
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

  /// Runs one right row by a shell, with `rest` as its other arguments and its redirections.
  process::Result run_redirected(const std::string& rest) {
    const std::string script = "exec \"$0\" --benchmark_min_time=0.0001 \"$1\" " + rest;
    return process::run({{"sh", "-c", script, TRIAL_BENCH, kRight}, {}, path(".")},
                        process::Seconds(600));
  }
};

TEST_F(Harness, RefusesBadUsageAndLeavesTheOutputFileAlone) {
  write("out.json", "earlier");
  const std::vector<std::pair<std::string, std::string>> causes{
      {"--benchmark_filter=nothing", "no benchmark matches the filter 'nothing'"},
      {"--benchmark_filter=(", "not a valid regular expression"},
      {"--benchmark_filter=(.*)*\\1z", "back-reference"},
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

TEST_F(Harness, ReportsAFullDiskWhateverWasPrinted) {
  for (const std::string flag : {"", "--benchmark_list_tests", "--help"}) {
    const auto result = run_redirected(flag + " >/dev/full");
    EXPECT_EQ(result.code, 2) << flag;
    EXPECT_THAT(result.err, HasSubstr("cannot write to standard output"));
  }
  EXPECT_THAT(run_redirected("--samples=/dev/full").err, HasSubstr("No space left"));
}

TEST_F(Harness, AnOpenDescriptorIsAddedToAndNeverReplaced) {
  std::filesystem::create_symlink("/dev/fd/4", path("link"));
  for (const std::string flag : {"--benchmark_out=", "--samples="}) {
    for (const char* place : {"/dev/stdout >>log", "/dev/stderr 2>>log", "/dev/fd/4 4>>log",
                              "link 4>>log", "log >>log"}) {
      write("log", "earlier\n");
      EXPECT_TRUE(run_redirected(flag + place).ok()) << flag << place;
      EXPECT_THAT(read("log"), StartsWith("earlier\n")) << flag << place;
      EXPECT_THAT(read("log"), HasSubstr("\"trial/right\"")) << flag << place;
    }
  }
  run_redirected("--benchmark_filter=wrong --benchmark_out=/dev/stdout >>log");
  EXPECT_THAT(read("log"), HasSubstr("\"trial/wrong\""));
  EXPECT_THAT(files_in("."), UnorderedElementsAre("log", "link"));
}

TEST_F(Harness, SamplesAndTheTableShareAFileLineByLine) {
  EXPECT_TRUE(run_redirected("--samples=/dev/stdout --benchmark_repetitions=3 >log").ok());
  const Strings lines = lines_of(read("log"));
  EXPECT_EQ(std::ranges::count_if(lines, [](auto& line) { return Json::accept(line); }), 8);
  EXPECT_THAT(lines, testing::Contains(StartsWith("trial/right ")));
}

TEST_F(Harness, NothingPrintedToAClosedDescriptorLandsInAFile) {
  for (const std::string closed : {">&-", "<&- >&-", "2>&-", ">&- 2>&-"}) {
    const auto result = run_redirected("--benchmark_filter='right|wrong' --samples=log " + closed);
    EXPECT_EQ(result.code, closed == "2>&-" ? 1 : 2) << closed;
    EXPECT_EQ(events_in("log").back()["event"], "run_end") << closed;
  }
  EXPECT_THAT(run_redirected("--benchmark_out=/dev/stdout >&-").err,
              HasSubstr("'/dev/stdout': Bad file descriptor"));
}

TEST_F(Harness, ARunThatTimedNothingFailsAndKeepsTheEarlierFile) {
  if (!CanBeSkipped<bench::Run>) GTEST_SKIP() << "this Google Benchmark cannot skip a row";
  write("out.json", "earlier");
  const Strings quirk{"PLAIN_SUITE_QUIRK=skip"};
  const auto result =
      run(PLAIN_SUITE, {"--benchmark_filter=skips", "--benchmark_out=out.json"}, quirk);
  EXPECT_EQ(result.code, 2);
  EXPECT_THAT(result.err, HasSubstr("nothing was timed"));
  EXPECT_EQ(read("out.json"), "earlier");
  EXPECT_TRUE(run(PLAIN_SUITE, {"--benchmark_filter=skips|awkward"}, quirk).ok());
}

TEST_F(Harness, ASuitesLocaleStaysWithItsBenchmarks) {
  const auto result = run(PLAIN_SUITE,
                          {"--benchmark_filter=number", "--benchmark_format=json", "--samples=log",
                           "--benchmark_out=out.csv", "--benchmark_out_format=csv"},
                          {"PLAIN_SUITE_QUIRK=locale"});
  const Json row = Json::parse(result.out)["benchmarks"][0];
  EXPECT_EQ(row["iterations"], 5000);
  EXPECT_EQ(row["half"], 0.5);
  EXPECT_THAT(result.out.substr(result.out.find("number/second")), HasSubstr("\"1.234,5\""));
  EXPECT_EQ(events_in("log")[1]["iterations"], 5000);
  EXPECT_THAT(read("out.csv"), testing::AllOf(HasSubstr("\",5000,"), HasSubstr(",0.5,")));
}

TEST_F(Harness, ASuitesLocaleStaysOutOfItsRepliesToQkernCompare) {
  const process::Seconds limit(600);
  process::Child suite(
      {{PLAIN_SUITE}, {"PLAIN_SUITE_QUIRK=locale", std::string(kResidentVariable) + "=1"}});
  ASSERT_TRUE(suite.receive_line(limit));
  suite.send_line("run -1 number/first");
  const std::string reply = suite.receive_line(limit).value();
  EXPECT_EQ(Json::parse(reply.substr(reply.find('{')))["benchmarks"][0]["iterations"], 5000);
}

TEST_F(Harness, AFilterWorksUpToItsLimitsAndIsRefusedPastThem) {
  const auto nested = [](std::size_t depth) {
    return "--benchmark_filter=" + std::string(depth, '(') + "awkward" + std::string(depth, ')');
  };
  const auto of_length = [](std::size_t length) {
    return "--benchmark_filter=awkward|" + std::string(length - 8, 'x');
  };
  EXPECT_TRUE(run(PLAIN_SUITE, {nested(100)}).ok());
  EXPECT_TRUE(run(PLAIN_SUITE, {of_length(16'384)}).ok());
  EXPECT_TRUE(run(PLAIN_SUITE, {"--benchmark_filter=(aw[^]{(]+){1,20}|awk|[{]99999[}]"}).ok());
  for (const std::size_t depth : {101U, 20'000U}) {
    expect_refusal(PLAIN_SUITE, {nested(depth)}, "over 100 parentheses");
  }
  for (const std::string& filter : Strings{of_length(16'385), "--benchmark_filter=(a{200}){1,200}",
                                           "--benchmark_filter=a{200}{200,}"}) {
    expect_refusal(PLAIN_SUITE, {filter}, "over 16384 characters");
  }
  for (const char* filter : {"--benchmark_filter=a{1,3000}", "--benchmark_filter=a++++++++++++"}) {
    expect_refusal(PLAIN_SUITE, {filter}, "over 2048 operators");
  }
}

TEST_F(Harness, TheMemoryLimitComesFromTheControlGroupAndThoseAboveIt) {
  const auto limit = [&](const std::string& folder, const char* file, const char* text) {
    std::filesystem::create_directories(path(folder));
    write(folder + '/' + file, text);
  };
  limit("v2/user", "memory.max", "3000\n");
  limit("v2/user/job", "memory.max", "max\n");
  limit("v2/other", "memory.max", "1000\n");
  limit("v1", "memory.limit_in_bytes", "9223372036854771712\n");
  limit("v1/job", "memory.limit_in_bytes", "2000\n");
  write("mountinfo", "30 1 0:26 / " + path("v2").string() + " rw shared:4 - cgroup2 none rw\n" +
                         "31 1 0:27 /container " + path("v1").string() +
                         " rw - cgroup cgroup rw,memory\n");
  const std::pair<const char*, std::optional<std::size_t>> cases[] = {
      {"0::/user/job\n", 3000},
      {"5:cpu:/other\n4:blkio,memory:/container/job\n0::/\n", 2000},
      {"4:memory:/elsewhere/job\n0::/\n", std::nullopt},
      {"", std::nullopt}};
  for (const auto& [groups, expected] : cases) {
    write("cgroup", groups);
    EXPECT_EQ(cgroup_memory_limit(path(".")), expected) << groups;
  }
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
  expect_refusal(TRIAL_BENCH, {"--benchmark_filter=trial/.*/peer_hot"}, "it was not built");
  for (const char* other : {kRight, "--benchmark_filter=trial/peers"}) {
    EXPECT_THAT(run(TRIAL_BENCH, {other}).err, Not(HasSubstr("unavailable")));
  }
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

TEST_F(Harness, ASecondRunLeavesTheFirstsSamplesAlone) {
  write("log", "so far");
  const int first = open(path("log").c_str(), O_WRONLY | O_CLOEXEC);
  ASSERT_EQ(flock(first, LOCK_EX), 0);
  expect_refusal(TRIAL_BENCH, {kRight, "--samples=log"}, "another run is writing it");
  close(first);
  EXPECT_EQ(read("log"), "so far");
  EXPECT_THAT(files_in("."), ElementsAre("log"));
}

TEST_F(Harness, AFolderThatFailsDoesNotLoseTheOutputFile) {
  expect_refusal(
      TRIAL_BENCH,
      {"--benchmark_filter=removes_folder", "--results-dir=doomed", "--benchmark_out=out.json"},
      "doomed");
  EXPECT_EQ(Json::parse(read("out.json"))["benchmarks"].size(), 1);
}

TEST_F(Harness, PrintsItsVersion) {
  EXPECT_THAT(run(TRIAL_BENCH, {"--version"}).out, testing::MatchesRegex("qkern [0-9.]+\n"));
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
