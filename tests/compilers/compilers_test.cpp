#include <gmock/gmock.h>

#include <csignal>
#include <fstream>

#include "groups/compilers/lane.hpp"
#include "groups/compilers/machine_code.hpp"
#include "harness/group.hpp"
#include "versus/bench_run.hpp"

namespace qkern::bench::compilers {
namespace {

namespace fs = std::filesystem;
using test::BenchRun;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Lane, IsSplitIntoWordsAndNothingIsExpanded) {
  const Lane lane = parse_lane(R"( fast='/my tools/g++'  -O2 -DA="b c" $HOME;x )");
  EXPECT_EQ(lane.name, "fast");
  EXPECT_EQ(lane.compiler, "/my tools/g++");
  EXPECT_THAT(lane.flags, ElementsAre("-O2", "-DA=b c", "$HOME;x"));
  EXPECT_EQ(parse_lane("/bin/g++ -O3 -march=native").name, "gxx_O3_march_native");
  for (const char* bad : {"", " ", "a=", "=g++", "a/b=g++", "-O2", "g++ 'open"}) {
    EXPECT_THROW(parse_lane(bad), UsageError) << bad;
  }
}

TEST(MachineCode, FindsTheLoopThatTheSamplesFallIn) {
  const std::vector<FunctionSymbol> functions{{0x10, 0x10}};
  const auto code = parse_disassembly(
      "   8:\tjmp    8 <stub>\n"
      "0000000000000010 <workload>:\n"
      "  10:\tmovss  0x8(%rip),%xmm0        # 2000 <table>\n"
      "  12:\tadd    $0x1,%rax\n"
      "  13:\tadd    $0x1,%rbx\n"
      "  14:\tjne    12 <workload+0x2>\n"
      "  16:\tsubs\tx0, x0, #0x1\n"
      "  17:\tb.ne\t16 <workload+0x6>  // b.any\n"
      "  18:\tcall   10 <workload>\n"
      "  1a:\tjne    10 <workload>\n"
      "  1c:\tret\n"
      "  1d:\tjmp    16 <workload+0x6>\n",
      functions);
  ASSERT_EQ(code.size(), 10U);
  EXPECT_FALSE(code[0].target);
  EXPECT_EQ(code[4].text, "subs\tx0, x0, #0x1");
  const auto loop_size = [&](const std::vector<std::uint64_t>& samples) {
    return hottest_loop(code, samples).size();
  };
  EXPECT_EQ(loop_size({0x16, 0x17, 0x12, 0x10}), 2U);
  EXPECT_EQ(loop_size({0x10, 0x18, 0x12}), 8U);
  EXPECT_EQ(loop_size({0x1c, 0x999}), 0U);
  EXPECT_EQ(longest_inner_loop(code).size(), 3U);
}

class Compilers : public testing::Test {
 protected:
  Compilers() { fs::create_directory(temporary); }
  void TearDown() override { EXPECT_TRUE(fs::is_empty(temporary)); }

  BenchRun run(std::vector<std::string> flags, std::vector<std::string> environment = {}) const {
    flags.insert(flags.begin(), "--compile-samples=1");
    environment.push_back("TMPDIR=" + temporary.string());
    return BenchRun(flags, environment);
  }

  static std::string lane(const std::string& name, const std::string& flags) {
    return "--lane=" + name + "='" QKERN_CXX "' " + flags;
  }

  fs::path script(const std::string& name, const std::string& body) const {
    fs::path path = folder.path() / name;
    std::ofstream(path) << "#!/bin/sh\n" << body << '\n';
    fs::permissions(path, fs::perms::owner_all);
    return path;
  }

  process::TemporaryFolder folder;
  fs::path temporary = folder.path() / "tmp";
};

TEST_F(Compilers, EveryWorkloadPassesItsOracle) {
  const BenchRun result = run({lane("plain", "-O0")});
  ASSERT_EQ(result.code, 0) << result.err;
  for (const WorkloadInfo& workload : workloads()) {
    const std::string name(workload.name);
    const compare::Row& row = result.row("compilers/" + name + "/plain/");
    EXPECT_LT(row.error.value_or(1), 1e-5);
    EXPECT_GT(row.counters.at("compile_ms"), 0);
    EXPECT_GT(row.counters.at("code_bytes"), 0);
    EXPECT_THAT(result.out, HasSubstr('\n' + name + "  "));
    if (workload.uses_qkern() || !process::find_program("objdump")) continue;
    EXPECT_LT(row.counters.at("loop_instructions"), row.counters.at("code_instructions"));
    if (process::find_program("llvm-mca")) {
      EXPECT_GT(row.counters.at("mca_throughput"), 0);
    }
  }
}

TEST_F(Compilers, ABadLaneFailsAlone) {
  const fs::path miscompiler =
      script("miscompiler", "sed -i 's/> 500/> 501/' clampsum.cpp; exec '" QKERN_CXX "' \"$@\"");
  const BenchRun result =
      run({lane("good", "-O2"), lane("broken", "-fno-such-flag"), "--lane=gone=no-such-compiler",
           "--lane=wrong=" + miscompiler.string(), "--benchmark_filter=clampsum"});
  EXPECT_EQ(result.code, 1);
  EXPECT_TRUE(result.row("compilers/clampsum/good/").measured());
  EXPECT_THAT(result.row("compilers/clampsum/broken/").message, HasSubstr("-fno-such-flag"));
  EXPECT_THAT(result.row("compilers/clampsum/wrong/").message, HasSubstr("wrong result"));
  EXPECT_EQ(result.row("compilers/clampsum/wrong/").time_ns, 0);
  EXPECT_EQ(result.saved.rows.size(), 3U);
  EXPECT_THAT(result.err, HasSubstr("compilers/gone is unavailable"));
}

TEST_F(Compilers, CompileOnlyLoadsNothing) {
  // A library whose function has another name cannot be run.
  const BenchRun result =
      run({lane("odd", "-O2 -Dworkload=other"), "--compile-only", "--benchmark_filter=saxpy"});
  ASSERT_EQ(result.code, 0) << result.err;
  const compare::Row& row = result.row("compilers/saxpy/odd_compile/");
  EXPECT_GT(row.counters.at("code_bytes"), 0);
  EXPECT_FALSE(row.error);
}

TEST_F(Compilers, AnInterruptRemovesTheFolder) {
  const fs::path stuck = script("stuck", "kill -TERM $PPID; exec sleep 60");
  const BenchRun result = run({"--lane=" + stuck.string(), "--benchmark_filter=saxpy"});
  EXPECT_EQ(result.end, process::Result::End::signalled);
  EXPECT_EQ(result.code, SIGTERM);
}

TEST_F(Compilers, OrdinaryRunsAndListingsStartNoCompiler) {
  const fs::path mark = folder.path() / "started";
  script("g++", ": > '" + mark.string() + "'");
  const std::vector<std::string> path{"PATH=" + folder.path().string()};
  EXPECT_THAT(BenchRun({"--benchmark_list_tests"}, path).out, HasSubstr("compilers/dot/gcc_O2/"));
  EXPECT_EQ(BenchRun({"--benchmark_filter=saxpy|^arena_size_calc/"}, path).code, 0);
  EXPECT_FALSE(fs::exists(mark));
  EXPECT_EQ(BenchRun({"--benchmark_filter=^compilers/saxpy/gcc_O2"}, path).code, 1);
  EXPECT_TRUE(fs::exists(mark));
}

TEST_F(Compilers, RefusesBadFlags) {
  EXPECT_EQ(run({"--compile-samples=0"}).code, 2);
  EXPECT_EQ(run({"--lane=a=g++", "--lane=a=clang++"}).code, 2);
}

}  // namespace
}  // namespace qkern::bench::compilers
