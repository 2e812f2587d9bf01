// Runs the real program on saved runs and on two programs.
#include <csignal>

#include "compare/command_line.hpp"
#include "compare/program.hpp"
#include "runs/input_text.hpp"

namespace qkern::compare {
namespace {

using testing::AllOf;
using testing::HasSubstr;

TEST_F(CommandLine, SavedRunsGiveTheDocumentedJsonAndStatus) {
  write("old/1.json", file_of({entry("a", 100), entry("b", 100)}));
  write("new.json", file_of({entry("a", 200), entry("b", 100)}));
  const process::Result result = compare({"old", "new.json", "--format", "json"});
  EXPECT_EQ(result.code, 1);
  const nlohmann::json row = nlohmann::json::parse(result.out).at("benchmarks").at(0);
  EXPECT_EQ(row.at("verdict"), "slower");
  EXPECT_EQ(row.at("ratio"), 2.0);
  EXPECT_LT(row.at("ci_low"), 2.0);
  EXPECT_GT(row.at("ci_high"), 2.0);
  EXPECT_EQ(compare({"old", "new.json", "--filter", "^b$"}).code, 0);
  EXPECT_EQ(compare({"old", "new.json", "--filter=-a"}).code, 0);
  EXPECT_EQ(compare({"old", "new.json", "--threshold", "150%"}).code, 0);
  EXPECT_EQ(compare({"new.json", "--output", "page.html"}).code, 0);
  EXPECT_THAT(read_file(path("page.html")), HasSubstr("<!DOCTYPE html>"));
  EXPECT_THAT(compare({"old"}).out, HasSubstr("over commits"));
}

TEST_F(CommandLine, ARunsTimesAgreeWithItsRates) {
  write(
      "run.json",
      file_of(
          {R"({"name": "a", "real_time": 509, "cpu_time": 250, "time_unit": "ms", "tokens_per_second": 512})",
           R"({"name": "b", "real_time": 30, "cpu_time": 1, "time_unit": "ms"})"}));
  EXPECT_THAT(compare({"run.json"}).out, AllOf(HasSubstr("250 ms"), HasSubstr("30.0 ms")));
}

TEST_F(CommandLine, AnOutputThatIsAlreadyOpenIsAddedTo) {
  write("run.json", file_of({entry("a", 1)}));
  write("log", "earlier\n");
  ASSERT_TRUE(run({"sh", "-c", R"("$0" run.json --output log >> log)", QKERN_COMPARE}).ok());
  EXPECT_THAT(read_file(path("log")), testing::StartsWith("earlier\nrun.json"));
}

TEST_F(CommandLine, BadUsageGivesStatusTwoAndTheCause) {
  write("a.json", file_of({entry("a", 1)}, R"("cpu_model": "Zen")"));
  write("b.json", file_of({entry("a", 1)}, R"("cpu_model": "Xeon")"));
  write("kept.txt", "kept");
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{}, "expected one or two inputs"},
      {{"--binaries", "a"}, "expected two inputs"},
      {{"a.json", "missing.json", "--output", "kept.txt"}, "missing.json: No such file"},
      {{"a.json", "b.json"}, "--allow-different-cpus"},
      {{"a.json", "--threshold", "nan"}, "--threshold"},
      {{"a.json", "--threshold=-1"}, "--threshold"},
      {{"a.json", "--budget", "0"}, "--budget"},
      {{"a.json", "--format", "pdf"}, "--format"},
      {{"a.json", "--filter", "("}, "the filter '('"},
      {{"a.json", "--filter", std::string(20'000, '(')}, "100 parentheses"},
      {{"a.json", "--filter", "z"}, "no benchmark matches"},
      {{"a.json", "--output", "a.json"}, "would overwrite"},
      {{"a.json", "--output", "no/folder.txt"}, "cannot write"},
      {{"a.json", "--output", "/dev/full"}, "cannot write"},
      {{"--binaries", "a.json", "b.json"}, "a.json: not an executable"},
      {{"--binaries", "true", "true"}, "Is it a Google Benchmark program?"}};
  for (const auto& [arguments, cause] : cases) {
    const process::Result result = compare(arguments);
    EXPECT_EQ(result.code, 2) << cause;
    EXPECT_THAT(result.err, HasSubstr(cause));
  }
  EXPECT_EQ(read_file(path("kept.txt")), "kept");
  EXPECT_THAT(compare({"a.json", "b.json", "--allow-different-cpus"}).out,
              HasSubstr("Different CPU models"));
}

struct Kind {
  const char* old_suite;
  const char* new_suite;
  const char* method;
};

class Binaries : public CommandLine, public testing::WithParamInterface<Kind> {};

TEST_P(Binaries, JudgesEachRowAndOutlivesCrashes) {
  write_program("old", GetParam().old_suite,
                "gemm<int8>|x[(.*$)]{=5 up=5 down=5 crash=5 error=5 gone=5");
  write_program("new", GetParam().new_suite,
                "gemm<int8>|x[(.*$)]{=5 up=5.25 down=4 crash=crash error=error fresh=5");
  const process::Result result =
      compare({"--binaries", "old", "new", "--format=json", "--budget=100"});
  EXPECT_EQ(result.code, 1) << result.err;
  EXPECT_THAT(result.out, AllOf(HasSubstr(GetParam().method), HasSubstr("wrong answer")));
  EXPECT_EQ(verdicts(result), (Verdicts{{"gemm<int8>|x[(.*$)]{", "same"},
                                        {"up", "slower"},
                                        {"down", "faster"},
                                        {"crash", "failed"},
                                        {"error", "failed"},
                                        {"gone", "removed"},
                                        {"fresh", "added"}}));
}

INSTANTIATE_TEST_SUITE_P(
    Kinds, Binaries,
    testing::Values(Kind{RESIDENT_SUITE, RESIDENT_SUITE, "resident, alternating"},
                    Kind{ORDINARY_SUITE, RESIDENT_SUITE, "alternating launches"}));

TEST_F(CommandLine, AHangFailsOnlyItsRow) {
  write_program("old", RESIDENT_SUITE, "stuck=5 fine=5");
  write_program("new", RESIDENT_SUITE, "stuck=hang fine=5");
  const process::Result result =
      compare({"--binaries", "old", "new", "--format=json", "--timeout=4.1"});
  EXPECT_EQ(verdicts(result), (Verdicts{{"stuck", "failed"}, {"fine", "same"}}));
  EXPECT_THAT(result.err, HasSubstr("s left"));  // Work that takes this long shows its progress.
}

TEST_F(CommandLine, TimeSpentWaitingCounts) {
  for (const char* suite : {RESIDENT_SUITE, ORDINARY_SUITE}) {
    write_program("sleeper", suite, "a=sleep");
    const process::Result result =
        compare({"--binaries", "sleeper", "sleeper", "--format=json", "--budget=0.01"});
    EXPECT_GE(nlohmann::json::parse(result.out).at("benchmarks").at(0).at("new_ns"), 20e6);
  }
}

TEST_F(CommandLine, AnInterruptLeavesNothingBehind) {
  write_program("stuck", RESIDENT_SUITE, "a=hang");
  const process::Result result = run({"sh", "-c", R"(
      SCRIPTED_PID_FILE=pid "$0" --binaries stuck stuck &
      until [ -s pid ]; do sleep 0.05; done
      kill -INT $!; wait $!; echo $?
      if [ -e /proc/$(cat pid) ]; then echo survivor; fi)",
                                      QKERN_COMPARE});
  EXPECT_EQ(result.out, std::to_string(128 + SIGINT) + "\n");
  EXPECT_TRUE(fs::is_empty(path("tmp")));
}

TEST_F(CommandLine, AMendedRowAndARepeatedNameDoNotBlockTheRest) {
  for (const char* suite : {RESIDENT_SUITE, ORDINARY_SUITE}) {
    write_program("old", suite, "mended=error twice=5 twice=5 plain=5");
    write_program("new", suite, "mended=5 twice=5 twice=9 plain=5");
    const process::Result result =
        compare({"--binaries", "old", "new", "--format=json", "--lenient"});
    EXPECT_EQ(result.code, 0) << result.err;
    EXPECT_EQ(verdicts(result),
              (Verdicts{{"mended", "added"}, {"twice", "inconclusive"}, {"plain", "same"}}));
    EXPECT_THAT(result.out, HasSubstr("several benchmarks have this name"));
  }
}

TEST_F(CommandLine, ABlindOrMissingRowFailsUnlessLenient) {
  write_program("one", RESIDENT_SUITE, "a=5");
  write_program("two", RESIDENT_SUITE, "a=5 b=5");
  const process::Result hurried = compare({"--binaries", "one", "one", "--budget=1e-9"});
  EXPECT_EQ(hurried.code, 1);
  EXPECT_THAT(hurried.out,
              AllOf(HasSubstr("(new)\nThis comparison could not have seen a 2x change"),
                    HasSubstr("FAILED: 1 row blind")));
  EXPECT_EQ(compare({"--binaries", "one", "one", "--budget=1e-9", "--lenient"}).code, 0);
  EXPECT_EQ(compare({"--binaries", "two", "one"}).code, 1);
  EXPECT_EQ(compare({"--binaries", "two", "one", "--lenient"}).code, 0);
  EXPECT_EQ(compare({"--binaries", "one", "two", "--strict"}).code, 0);
}

// A brief reading sees only the first call, which costs 20 ms more, and never the 10th.
TEST_F(CommandLine, ACostThatComesLateOrRarelyIsFound) {
  for (const char* suite : {RESIDENT_SUITE, ORDINARY_SUITE}) {
    write_program("old", suite, "lazy=first:1 rare=every10:20");
    write_program("new", suite, "lazy=first:3 rare=every10:60");
    const process::Result result = compare({"--binaries", "old", "new", "--format=json"});
    EXPECT_EQ(verdicts(result), (Verdicts{{"lazy", "slower"}, {"rare", "slower"}}));
    const nlohmann::json report = nlohmann::json::parse(result.out);
    for (const nlohmann::json& row : report.at("benchmarks")) {
      EXPECT_NEAR(row.at("old_ns").get<double>(), row.at("name") == "lazy/manual_time" ? 1e6 : 3e6,
                  2e5);
    }
  }
}

TEST_F(CommandLine, AFilterNeedNotSpellARowsClock) {
  write("old.json", file_of({entry("a", 1), entry("a/real_time", 1), entry("ab", 1)}));
  write("new.json", file_of({entry("a", 1), entry("a/real_time", 10), entry("ab", 1)}));
  EXPECT_EQ(verdicts(compare({"old.json", "new.json", "--filter=a$", "--format=json"})).size(), 2U);
  EXPECT_EQ(compare({"old.json", "new.json", "--filter=-a$"}).code, 0);
  write_program("suite", ORDINARY_SUITE, "a=5 ab=5");
  EXPECT_EQ(verdicts(compare({"--binaries", "suite", "suite", "--filter=a$", "--format=json"})),
            (Verdicts{{"a", "same"}}));
}

TEST_F(CommandLine, EachSideCanHaveItsOwnArguments) {
  write("suite",
        fmt::format("#!/bin/sh\nexport SCRIPTED_ROWS=\"$1=$2\"\nshift 2\nexec '{}' \"$@\"\n",
                    RESIDENT_SUITE));
  permissions(path("suite"), fs::perms::owner_all);
  const process::Result result = compare({"--binaries", "suite", "suite", "--bench-arg=a",
                                          "--old-arg=5", "--new-arg=4", "--format=json"});
  EXPECT_EQ(verdicts(result), (Verdicts{{"a", "faster"}}));
  EXPECT_THAT(result.out, HasSubstr(R"("label": "suite 4")"));
  EXPECT_THAT(compare({"--binaries", SHARED_LIBRARY, SHARED_LIBRARY}).err,
              HasSubstr("a shared library, not a program"));
}

TEST_F(CommandLine, TheMainFormatsAreGuardedEvenAgainstAProgramWithFewerDefaultRows) {
  write("older",
        fmt::format("#!/bin/sh\nexec '{}' --benchmark_filter=^qgemv/ \"$@\"\n", QKERN_BENCH));
  permissions(path("older"), fs::perms::owner_all);
  const Program today(QKERN_BENCH, {});
  EXPECT_THAT(today.names(), testing::IsSupersetOf({"qgemv/128", "model/q4_k_a8/1t_hot/1x1024x1024",
                                                    "model/q4_k_a8/1t_hot/512x512x512"}));
  Program older(path("older"), {});
  older.adopt_rows_of(today);
  EXPECT_EQ(older.names(), today.names());
}

TEST_F(CommandLine, ASuitesOwnMinTimeMakesALongReading) {
  for (const char* suite : {RESIDENT_SUITE, ORDINARY_SUITE}) {
    write_program("suite", suite, "own=min_time scripted=5000");
    Program program(path("suite"), {});
    EXPECT_GE(program.measure(program.names().at(0), Subject::kAnyCpu).timing.count(), 0.3);
    EXPECT_LT(program.measure(program.names().at(1), Subject::kAnyCpu).timing.count(), 5);
  }
}

TEST_F(CommandLine, APreemptedReadingIsTakenAgain) {
  write("suite", R"(#!/bin/sh
      case "$*" in *list*'^$'*) exit;; *list*) echo a; exit;; esac
      echo qkern-resident 1 >&3
      for times in '9e6, "cpu_time": 3e4' '400, "cpu_time": 350'; do
        read request <&3
        echo 'serial {"benchmarks": [{"name": "a", "time_unit": "ns", "real_time": '"$times}]}" >&3
      done)");
  permissions(path("suite"), fs::perms::owner_all);
  EXPECT_EQ(Program(path("suite"), {}).measure("a", Subject::kAnyCpu).row.time_ns, 350);
}

TEST_F(CommandLine, BothProgramsGetTheUsersArguments) {
  for (const auto& [name, factor] : {std::pair{"old", "$1"}, {"new", "${1}0"}}) {
    write(name,
          fmt::format("#!/bin/sh\nexport SCRIPTED_ROWS=\"$2={}\"\nshift 2\nexec '{}' \"$@\"\n",
                      factor, RESIDENT_SUITE));
    permissions(path(name), fs::perms::owner_all);
  }
  EXPECT_EQ(verdicts(compare({"--bench-arg=3", "--bench-arg=--a b", "--binaries", "old", "new",
                              "--format=json"})),
            (Verdicts{{"--a b", "slower"}}));
  EXPECT_THAT(compare({"old.json", "--bench-arg=3"}).err, HasSubstr("needs --commits"));
}

// Left alone, each side would choose another order, and one of them is ten times as slow.
TEST_F(CommandLine, BothProgramsAreHeldToOneReadOrder) {
  for (const char* suite : {RESIDENT_SUITE, ORDINARY_SUITE}) {
    for (const auto& [name, own_choice] : {std::pair{"old", "1"}, {"new", "10"}}) {
      write(name, fmt::format("#!/bin/sh\nexport SCRIPTED_READ_ORDER=${{QKERN_READ_ORDER-{}}}\n"
                              "SCRIPTED_ROWS=a=$SCRIPTED_READ_ORDER exec '{}' \"$@\"\n",
                              own_choice, suite));
      permissions(path(name), fs::perms::owner_all);
    }
    EXPECT_EQ(verdicts(compare({"--binaries", "old", "new", "--format=json"})),
              (Verdicts{{"a", "same"}}));
  }
}

TEST_F(CommandLine, RowsOfAnOrdinarySuiteShareALaunchButNotACrash) {
  write("suite",
        fmt::format("#!/bin/sh\necho >> '{}'\nSCRIPTED_ROWS='a=1 b=2 c=crash' exec '{}' \"$@\"\n",
                    path("launches").string(), ORDINARY_SUITE));
  permissions(path("suite"), fs::perms::owner_all);
  Program program(path("suite"), {});
  const std::vector<std::string>& names = program.names();
  write("launches", "");
  const std::vector<Reading> together = program.measure_together({names.at(1), names.at(0)});
  EXPECT_EQ(read_file(path("launches")), "\n");
  EXPECT_NEAR(together.at(0).row.time_ns, 2e6, 1);
  EXPECT_NEAR(together.at(1).row.time_ns, 1e6, 1);

  const std::vector<Reading> with_crash = program.measure_together(names);
  EXPECT_NEAR(with_crash.at(1).row.time_ns, 2e6, 1);
  EXPECT_EQ(with_crash.at(2).row.state, Row::State::failed);
}

TEST_F(CommandLine, ComparesCriterionWithGoogleBenchmarkByName) {
  const std::string criterion = FIXTURES "/criterion";
  write("cpp.json", file_of({entry("qgemv/128", 1), entry("int4_pack_unpack/quantize/256", 1e9)}));
  EXPECT_EQ(verdicts(compare({criterion, "cpp.json", "--format=json"})),
            (Verdicts{{"qgemv/128", "faster"},
                      {"int4_pack_unpack/quantize/256", "slower"},
                      {"odd/name <int8>", "removed"}}));
  EXPECT_EQ(verdicts(compare({"cpp.json", criterion, "--format=json"})).at("qgemv/128"), "slower");
  EXPECT_THAT(compare({criterion}).out, HasSubstr("3 measured"));
}

}  // namespace
}  // namespace qkern::compare
