// qkern's lanes and those of whichever peers this build found, alone and through the programs.
#include <gmock/gmock.h>
#include <sys/prctl.h>

#include <bit>
#include <cmath>
#include <fstream>

#include "groups/versus/contests.hpp"
#include "groups/versus/peers.hpp"
#include "race/fairness.hpp"
#include "versus/bench_run.hpp"

namespace qkern::bench::versus {
namespace {

using test::BenchRun;
using testing::HasSubstr;
using testing::Not;

process::Result report(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), QKERN_VERSUS_REPORT);
  return process::run({arguments}, process::Seconds(60));
}

std::string contents(const std::filesystem::path& path) {
  std::ifstream in(path);
  return {std::istreambuf_iterator<char>(in), {}};
}

// Every lane checks itself, so a run that succeeds has solved each problem on each.
TEST(Lanes, SolveTheSameProblem) {
  const BenchRun run({"--shapes=1x512x256,13x67x96", "--threads=1,2", "--race-time=0",
                      "--benchmark_filter=^versus/int.*_hot"});
  ASSERT_EQ(run.code, 0) << run.err;
  EXPECT_EQ(run.row("versus/int8/qkern_2t_hot/13x67x96").error, 0);
  EXPECT_GT(run.row("versus/int4_a8/qkern_block_1t_hot/1x512x256").error, 0);
  for (const compare::Row& row : run.saved.rows) {
    EXPECT_TRUE(row.error) << row.name;
    const bool is_baseline = row.name.find("/qkern_block_") != std::string::npos ||
                             row.name.starts_with("versus/int8/qkern_");
    ASSERT_EQ(row.counters.contains("ratio"), !is_baseline) << row.name;
    if (is_baseline) continue;
    EXPECT_LT(row.counters.at("ratio_low"), row.counters.at("ratio")) << row.name;
    EXPECT_GT(row.counters.at("ratio_high"), row.counters.at("ratio")) << row.name;
  }
}

TEST(Lanes, ARowFormatAlsoRacesWithOneActivationScaleARow) {
  const BenchRun run({std::string("--kernel=") + QKERN_OWN_KERNEL, "--formats=row_int8,q4_0",
                      "--shapes=9x64x512", "--threads=1", "--race-time=0",
                      "--benchmark_filter=^versus/.*_hot"});
  ASSERT_EQ(run.code, 0) << run.err;
  EXPECT_GT(run.row("versus/row_int8/qkern_row_1t").error,
            1.2 * run.row("versus/row_int8/qkern_1t").error.value());
  EXPECT_TRUE(run.row("versus/row_int8/qkern_2_1t").counters.contains("row_ratio_low"));
  EXPECT_FALSE(run.row("versus/q4_0/qkern_2_1t").counters.contains("row_ratio"));
  EXPECT_THAT(run.out, HasSubstr("row_int8, qkern_row: m >= 8"));
}

TEST(Lanes, EachOfQkernsFailsIfItsFirstOutputIsALittleOff) {
  static qkern_kernel honest;
  int lanes = 0;
  for (const Contest& contest : class_contests()) {
    if (contest.name.shape != Shape{8, 512, 512} && contest.name.shape.k != 1) continue;
    for (const Lane& ours : our_library().lanes) {
      if (ours.subjects != std::vector{contest.name.subject} || ours.own_weights) continue;
      Lane lane = ours;
      const RowName row = contest.name.in_lane(lane.name);
      EXPECT_LT(LaneEntrant(lane, row, contest.products).error, 0.007);
      honest = lane.kernel->functions;
      lane.kernel->functions.run = [](void* state, const float* a, float* out) {
        honest.run(state, a, out);
        // The least change to an integer, or else a large one to a float.
        const bool is_small_integer = !std::isnormal(*out);
        *out = is_small_integer ? std::bit_cast<float>(std::bit_cast<int>(*out) ^ 1) : *out + 2;
      };
      EXPECT_THROW(LaneEntrant(lane, row, contest.products), WrongResult) << row.text();
      ++lanes;
    }
  }
  EXPECT_EQ(lanes, 5);
}

TEST(Versus, EveryPeerIsAccountedForAndWarnedOfOnlyIfAskedFor) {
  const auto run_only = [](const std::string& rows) {
    return BenchRun({"--shapes=8x64x64", "--race-time=0", "--benchmark_filter=" + rows});
  };
  const BenchRun all = run_only("^versus/int8/.*1t_hot");
  const BenchRun ours = run_only("^versus/int8/qkern_1t_hot");
  ASSERT_EQ(all.code, 0) << all.err;
  for (const std::string peer : {"onednn", "onnxruntime", "xnnpack", "ggml", "ik"}) {
    const bool missing = all.saved.context.contains("unavailable/versus/" + peer);
    EXPECT_EQ(all.saved.context.contains("versus/" + peer), !missing);
    const bool warned = all.err.find(peer + " is unavailable") != std::string::npos;
    EXPECT_EQ(warned, missing && peer != "ik") << peer;
  }
  EXPECT_THAT(ours.err, Not(HasSubstr("unavailable")));
}

TEST(Versus, SaysWhenAPeerLacksTheCpusInstructions) {
  const std::vector<std::string> cpu{"AVX2", "AVX_VNNI", "AVX512", "AVX512_VNNI"};
  EXPECT_THAT(instruction_notes("AVX2 AVX512", cpu), HasSubstr("CPU's AVX_VNNI AVX512_VNNI and"));
  EXPECT_THAT(instruction_notes("", {"AVX2"}), HasSubstr("LACKS this CPU's AVX2"));
  EXPECT_THAT(instruction_notes("AVX2 AVX512 AVX512_VNNI", cpu), Not(HasSubstr("LACKS")));
  EXPECT_THAT(instruction_notes(nullptr, cpu), Not(HasSubstr("LACKS")));
}

TEST(Versus, NobodyGetsHugePagesUnlessAllDo) {
  const auto are_off = [] { return prctl(PR_GET_THP_DISABLE, 0L, 0L, 0L, 0L) == 1; };
  const bool before = are_off();
  std::shared_ptr<void> hold = equal_pages();
  EXPECT_EQ(are_off(), before || huge_pages_note() == "for no lane");
  hold.reset();
  EXPECT_EQ(are_off(), before);
}

TEST(Versus, SaysWhenAPeerHasWiderInstructionsThanTheTier) {
  EXPECT_EQ(unlimited_note(Isa::avx2, Isa::avx2, false), "");
  EXPECT_EQ(unlimited_note(Isa::avx512_vnni, Isa::avx512_vnni, true), "");
  EXPECT_EQ(unlimited_note(Isa::avx2, Isa::avx_vnni, false), ", cannot be limited to avx2");
  EXPECT_EQ(unlimited_note(Isa::avx2, Isa::avx2, true), ", cannot be limited to avx2");
}

TEST(Versus, SaysWhichRowsAShapeCannotHave) {
  const BenchRun run({"--shapes=2x16x33", "--race-time=0", "--benchmark_filter=^versus/int.*1t_"});
  ASSERT_EQ(run.code, 0) << run.err;
  for (const compare::Row& row : run.saved.rows) EXPECT_THAT(row.name, HasSubstr("/int8/"));
  EXPECT_THAT(run.err, HasSubstr("int4_a8/* is unavailable: it needs K to be a multiple "
                                 "of 32 (2x16x33)"));
  EXPECT_THAT(run.err, HasSubstr("_cold is unavailable: it needs 64 KiB"));
}

class Report : public testing::Test {
 protected:
  Report() {
    const auto row = [](const std::string& lane, int microseconds) {
      return R"({"name": "versus/int8/)" + lane + R"(_1t_hot/8x4096x4096", "iterations": 1,)" +
             R"("error": 0, "items_per_second": 1, "time_unit": "us", "real_time": 9999, "cpu_time": )" +
             std::to_string(microseconds) + "}";
    };
    std::ofstream(run) << R"({"context": {"cpu_model": "<b>|chip"}, "benchmarks": [)"
                       << row("qkern", 2500) << ',' << row("ort_u8u8", 2000) << "]}";
  }

  process::TemporaryFolder folder;
  std::string run = folder.path() / "run.json";
  std::string table = folder.path() / "table.md";
  std::string chart = folder.path() / "chart.svg";
};

TEST_F(Report, ShowsALossInEveryForm) {
  const process::Result result = report({run, "--markdown", table, "--svg", chart});
  ASSERT_EQ(result.code, 0) << result.err;
  EXPECT_THAT(result.out, HasSubstr("qkern is slower"));
  EXPECT_THAT(contents(table), HasSubstr("| 0.80x | not paired |"));
  EXPECT_THAT(contents(chart), HasSubstr("class='tall slower'><title>8x4096x4096: 0.80x"));
  for (const std::string& path : {table, chart}) {
    EXPECT_THAT(contents(path), HasSubstr("&lt;b&gt;"));
    EXPECT_THAT(contents(path), Not(HasSubstr("arget")));
  }
}

TEST_F(Report, WritesNothingWhenItCannotWriteEverything) {
  const std::string before = contents(run);
  EXPECT_EQ(report({run, "--markdown", run}).code, 2);
  EXPECT_EQ(contents(run), before);
  EXPECT_EQ(report({run, "--markdown", table, "--svg", chart + "/no/folder"}).code, 2);
  EXPECT_EQ(report({run + ".missing", "--markdown", table}).code, 2);
  EXPECT_EQ(report({}).code, 2);
  EXPECT_FALSE(std::filesystem::exists(table));
}

TEST(PeersScript, SaysWhatToDoWithoutMicromamba) {
  const process::TemporaryFolder folder;
  std::filesystem::create_symlink(process::find_program("dirname").value_or(""),
                                  folder.path() / "dirname");
  const process::Result result =
      process::run({{"/bin/sh", QKERN_PEERS_SCRIPT, folder.path() / "peers"},
                    {"QKERN_APT=no", "PATH=" + folder.path().string()}},
                   process::Seconds(60));
  EXPECT_EQ(result.code, 0);
  EXPECT_THAT(result.err, HasSubstr("Install micromamba"));
}

}  // namespace
}  // namespace qkern::bench::versus
