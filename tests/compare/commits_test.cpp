// Runs --commits on small repositories, whose "build" copies a scripted suite.
#include "compare/command_line.hpp"
#include "runs/input_text.hpp"

namespace qkern::compare {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr const char* kCopySuite =
    "${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/suite bin/qkern-bench";

class Commits : public CommandLine {
 protected:
  std::string git(std::vector<std::string> arguments, const std::string& where = "repo") const {
    arguments.insert(arguments.begin(),
                     {"git", "-c", "user.name=t", "-c", "user.email=t@example.invalid"});
    const process::Result result = run(arguments, where);
    EXPECT_TRUE(result.ok()) << result.err;
    return result.out;
  }

  void commit(const std::string& where = "repo") const {
    git({"init", "-q"}, where);
    git({"add", "."}, where);
    git({"commit", "-qm", "change"}, where);
  }

  void write_project(const std::string& command, const std::string& preamble = "",
                     const std::string& where = "repo") const {
    write(where + "/CMakeLists.txt",
          fmt::format("cmake_minimum_required(VERSION 3.22)\nproject(p NONE)\n{}\n"
                      "add_custom_target(qkern-bench COMMAND {})\n",
                      preamble, command));
  }

  std::string verdict(std::vector<std::string> arguments, const std::string& where = "repo") const {
    arguments.insert(arguments.begin(), {"--format=json", "--commits"});
    const process::Result result = compare(arguments, where);
    return result.out.empty() ? result.err : verdicts(result).at("a");
  }
};

TEST_F(Commits, ABuildCanAskGitForItsVersion) {
  write_project(
      kCopySuite,
      R"(execute_process(COMMAND git describe --dirty WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}
      OUTPUT_VARIABLE version COMMAND_ERROR_IS_FATAL ANY)
    file(APPEND )" +
          path("versions").string() + " ${version})");
  write_program("repo/suite", RESIDENT_SUITE, "a=5");
  commit();
  git({"tag", "-am", "release", "v1"});
  write_program("repo/suite", RESIDENT_SUITE, "a=6");
  commit();
  write_program("repo/suite", RESIDENT_SUITE, "a=7");
  EXPECT_EQ(verdict({"v1"}), "slower");
  EXPECT_EQ(read_file(path("versions")), "v1\n" + git({"describe", "--dirty"}));
}

TEST_F(Commits, BuildsWithoutTouchingTheRepository) {
  write_project("sh -c \"echo no such type && false\" VERBATIM");
  commit();
  write_project(kCopySuite);
  write_program("repo/suite", RESIDENT_SUITE, "a=5");
  commit();
  write_program("repo/suite", RESIDENT_SUITE, "a=6");
  const auto state = [&] {
    return git({"status", "--short", "--ignored"}) + git({"worktree", "list"});
  };
  const std::string before = state();

  EXPECT_EQ(verdict({"HEAD"}), "slower");
  write_program("repo/suite", RESIDENT_SUITE, "a=4");
  const process::Result again = compare({"--commits", "HEAD", "--format=json"}, "repo");
  EXPECT_EQ(verdicts(again), (Verdicts{{"a", "faster"}}));
  EXPECT_THAT(again.err, HasSubstr("Using the cached build of HEAD"));
  EXPECT_EQ(verdict({"HEAD", "HEAD"}), "same");

  const process::Result broken = compare({"--commits", "HEAD~1"}, "repo");
  EXPECT_EQ(broken.code, 2);
  EXPECT_THAT(broken.err,
              AllOf(HasSubstr("HEAD~1"), HasSubstr("does not build"), HasSubstr("no such type")));
  EXPECT_THAT(verdict({"HEAD", "nowhere"}), HasSubstr("revision 'nowhere' does not exist"));
  EXPECT_EQ(state(), before);
}

TEST_F(Commits, AChangedDefaultReachesTheWorkingTreesBuild) {
  const char* copy = "${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/${SUITE} bin/qkern-bench";
  write_program("repo/fast", RESIDENT_SUITE, "a=5");
  write_program("repo/slow", RESIDENT_SUITE, "a=50");
  write_project(copy, R"(set(SUITE fast CACHE STRING ""))");
  commit();
  EXPECT_EQ(verdict({"HEAD"}), "same");
  write_project(copy, R"(set(SUITE slow CACHE STRING ""))");
  EXPECT_EQ(verdict({"HEAD"}), "slower");
}

TEST_F(Commits, OtherFlagsForCGetABuildOfTheirOwn) {
  write_project(kCopySuite);
  write_program("repo/suite", RESIDENT_SUITE, "a=5");
  commit();
  const auto is_cached = [&](const std::string& flags) {
    const std::string log = run({"env", flags, QKERN_COMPARE, "--commits", "HEAD"}, "repo").err;
    return log.find("Using the cached build of HEAD") != std::string::npos;
  };
  EXPECT_FALSE(is_cached("CFLAGS=-O1"));
  EXPECT_TRUE(is_cached("CFLAGS=-O1"));
  EXPECT_FALSE(is_cached("CFLAGS=-O2"));
}

TEST_F(Commits, EachFunctionStartsAPageWhateverFlagsAreSet) {
  write("repo/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.22)\nset(CMAKE_CXX_COMPILER_WORKS ON)\nproject(p CXX)\n"
        "add_executable(qkern-bench main.cpp)\n");
  write("repo/main.cpp",
        "int one() { return 1; }\nint two() { return 2; }\n"
        "int main() { return (long)&one % 4096 == 0 && (long)&two % 4096 == 0 ? 10 : 11; }\n");
  commit();
  EXPECT_THAT(verdict({"HEAD", "HEAD", "--cmake-arg=-DCMAKE_CXX_FLAGS=-g",
                       "--cmake-arg=-DCMAKE_EXE_LINKER_FLAGS=-g"}),
              HasSubstr("exited with status 10"));
  EXPECT_THAT(verdict({"HEAD", "--cmake-arg=-DCMAKE_PROJECT_INCLUDE_BEFORE=x"}),
              HasSubstr("--keep-layout"));
}

TEST_F(Commits, FindsAProjectBelowTheRoot) {
  write_project(kCopySuite, "", "repo/code/cpp");
  write("repo/code/cpp/src/CMakeLists.txt", "");
  write_program("repo/code/cpp/suite", RESIDENT_SUITE, "a=5");
  commit();
  write_program("repo/code/cpp/suite", RESIDENT_SUITE, "a=6");
  EXPECT_EQ(verdict({"HEAD"}), "slower");
  write("repo/other/CMakeLists.txt", "");
  EXPECT_THAT(verdict({"HEAD"}), HasSubstr("several CMake projects: code/cpp, other"));
  EXPECT_EQ(verdict({"HEAD"}, "repo/code/cpp/src"), "slower");
  EXPECT_EQ(verdict({"HEAD", "--source=code/cpp"}), "slower");
  EXPECT_THAT(verdict({"HEAD", "--source=.."}), HasSubstr("not in the repository"));
}

TEST_F(Commits, TakesEachSubmoduleAtItsRecordedCommit) {
  const auto commit_all = [&] {
    for (const char* where : {"repo/outer/inner", "repo/outer", "repo"}) commit(where);
  };
  write_project("${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/outer/inner/suite bin/qkern-bench");
  write_program("repo/outer/inner/suite", RESIDENT_SUITE, "a=5");
  commit_all();
  write_program("repo/outer/inner/suite", RESIDENT_SUITE, "a=6");
  commit_all();
  write_program("repo/outer/inner/suite", RESIDENT_SUITE, "a=4");
  EXPECT_EQ(verdict({"HEAD~1", "HEAD"}), "slower");
  EXPECT_EQ(verdict({"HEAD~1"}), "faster");
  fs::remove_all(path("repo/outer/inner"));
  EXPECT_THAT(verdict({"HEAD~1", "HEAD"}), HasSubstr("submodule outer/inner is not checked out"));
}

// The first to build waits until the other has either begun to build or is waiting for it.
TEST_F(Commits, OppositeComparisonsShareACache) {
  write("repo/build.sh", fmt::format("cd '{}'\nuntil [ $(cat one two | grep -c "
                                     "'Building\\|Waiting') -ge 2 ]; do sleep 0.05; done\n",
                                     path("").string()));
  write_project(std::string("sh ${CMAKE_SOURCE_DIR}/build.sh COMMAND ") + kCopySuite);
  for (const char* rows : {"a=5", "a=6"}) {
    write_program("repo/suite", RESIDENT_SUITE, rows);
    commit();
  }
  const process::Result result = run({"sh", "-c", R"(
      "$0" --commits HEAD~1 HEAD --output ../1.txt 2> ../one &
      "$0" --commits HEAD HEAD~1 --output ../2.txt 2> ../two
      echo $?; wait $!; echo $?)",
                                      QKERN_COMPARE},
                                     "repo");
  EXPECT_EQ(result.out, "0\n1\n") << result.describe();
}

TEST_F(Commits, AKilledComparisonLeavesNoBuildRunning) {
  write("repo/build.sh", fmt::format("echo $$ > '{}'\nexec sleep 60\n", path("pid").string()));
  write_project("sh ${CMAKE_SOURCE_DIR}/build.sh");
  commit();
  const process::Result result = run({"sh", "-c", R"sh(
      "$0" --commits HEAD &
      until [ -s ../pid ]; do sleep 0.05; done
      kill -KILL $!
      for try in $(seq 400); do
        grep -qs . /proc/$(cat ../pid)/cmdline || { echo ended; exit; }
        sleep 0.05
      done)sh",
                                      QKERN_COMPARE},
                                     "repo");
  EXPECT_EQ(result.out, "ended\n");
}

}  // namespace
}  // namespace qkern::compare
