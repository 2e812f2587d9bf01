// Runs the real program in all three modes.
#include <csignal>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "compare/made_up_runs.hpp"
#include "runs/input_text.hpp"
#include "support/process.hpp"

namespace qkern::compare {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using Verdicts = std::map<std::string, std::string>;

class CommandLine : public testing::Test {
 protected:
  fs::path path(const std::string& name) const { return folder_.path() / name; }

  void write(const std::string& name, const std::string& text) const {
    create_directories(path(name).parent_path());
    std::ofstream(path(name)) << text;
  }

  void write_program(const std::string& name, const char* suite, const std::string& rows) const {
    write(name, fmt::format("#!/bin/sh\nSCRIPTED_ROWS='{}' exec '{}' \"$@\"\n", rows, suite));
    permissions(path(name), fs::perms::owner_all);
  }

  process::Result run(std::vector<std::string> arguments, const std::string& where = ".") const {
    create_directories(path("tmp"));
    return process::run(
        {std::move(arguments),
         {"TMPDIR=" + path("tmp").string(), "XDG_CACHE_HOME=" + path("cache").string(),
          "GIT_CONFIG_GLOBAL=/dev/null", "GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"},
         path(where)},
        process::Seconds(120));
  }

  process::Result compare(std::vector<std::string> arguments,
                          const std::string& where = ".") const {
    arguments.insert(arguments.begin(), QKERN_COMPARE);
    return run(std::move(arguments), where);
  }

  static Verdicts verdicts(const process::Result& result) {
    Verdicts found;
    const nlohmann::json report = nlohmann::json::parse(result.out);
    for (const nlohmann::json& row : report.at("benchmarks")) {
      const std::string name = row.at("name");
      found[name.substr(0, name.find("/manual_time"))] = row.at("verdict");
    }
    return found;
  }

 private:
  process::TemporaryFolder folder_;
};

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
      {{"a.json", "--filter", "("}, "--filter '('"},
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
  EXPECT_THAT(result.err, HasSubstr("s left"));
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
  EXPECT_EQ(verdicts(compare({"--binaries", "old", "new", "--format=json", "--timeout=2"})),
            (Verdicts{{"stuck", "failed"}, {"fine", "same"}}));
}

TEST_F(CommandLine, TimeSpentWaitingCounts) {
  write_program("sleeper", RESIDENT_SUITE, "a=sleep");
  const process::Result result =
      compare({"--binaries", "sleeper", "sleeper", "--format=json", "--budget=0.01"});
  EXPECT_GE(nlohmann::json::parse(result.out).at("benchmarks").at(0).at("new_ns"), 20e6);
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

TEST_F(CommandLine, BuildsCommitsWithoutTouchingTheRepository) {
  const auto git = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(),
                     {"git", "-c", "user.name=t", "-c", "user.email=t@example.invalid"});
    const process::Result result = run(arguments, "repo");
    EXPECT_TRUE(result.ok()) << result.err;
    return result.out;
  };
  const auto write_project = [&](const std::string& command) {
    write("repo/CMakeLists.txt",
          "cmake_minimum_required(VERSION 3.22)\nproject(p NONE)\n"
          "add_custom_target(qkern-bench COMMAND " +
              command + ")\n");
  };
  write_project("sh -c \"echo no such type && false\" VERBATIM");
  git({"init", "-q"});
  git({"add", "."});
  git({"commit", "-qm", "broken"});
  write_project("${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/suite bin/qkern-bench");
  write_program("repo/suite", RESIDENT_SUITE, "a=5");
  git({"add", "."});
  git({"commit", "-qm", "good"});
  write_program("repo/suite", RESIDENT_SUITE, "a=6");
  const auto state = [&] {
    return git({"status", "--short", "--ignored"}) + git({"worktree", "list"});
  };
  const std::string before = state();

  EXPECT_EQ(verdicts(compare({"--commits", "HEAD", "--format=json"}, "repo")),
            (Verdicts{{"a", "slower"}}));
  write_program("repo/suite", RESIDENT_SUITE, "a=4");
  const process::Result again = compare({"--commits", "HEAD", "--format=json"}, "repo");
  EXPECT_EQ(verdicts(again), (Verdicts{{"a", "faster"}}));
  EXPECT_THAT(again.err, HasSubstr("Using the cached build of HEAD"));
  EXPECT_EQ(compare({"--commits", "HEAD", "HEAD"}, "repo").code, 0);

  const process::Result broken = compare({"--commits", "HEAD~1"}, "repo");
  EXPECT_EQ(broken.code, 2);
  EXPECT_THAT(broken.err,
              AllOf(HasSubstr("HEAD~1"), HasSubstr("does not build"), HasSubstr("no such type")));
  EXPECT_THAT(compare({"--commits", "HEAD", "nowhere"}, "repo").err,
              HasSubstr("revision 'nowhere' does not exist"));
  EXPECT_EQ(state(), before);
}

}  // namespace
}  // namespace qkern::compare
