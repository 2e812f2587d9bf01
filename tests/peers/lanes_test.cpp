// qkern's lanes and those of whichever peers this build found, alone and through the programs.
#include <gmock/gmock.h>

#include <fstream>

#include "peers/bench_run.hpp"
#include "peers/peer.hpp"

namespace qkern::bench::versus {
namespace {

using test::BenchRun;
using testing::HasSubstr;

process::Result report(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), QKERN_VERSUS_REPORT);
  return process::run({arguments}, process::Seconds(60));
}

std::string contents(const std::filesystem::path& path) {
  std::ifstream in(path);
  return {std::istreambuf_iterator<char>(in), {}};
}

TEST(Lanes, SolveTheSameProblem) {
  std::vector<Lane> lanes = qkern_lanes();
  for (const KnownPeer& known : known_peers()) {
    if (known.load == nullptr) continue;
    for (const Lane& lane : known.load().lanes) lanes.push_back(lane);
  }
  for (const Lane& lane : lanes) {
    for (const Shape shape : {Shape{1, 512, 256}, Shape{13, 67, 96}}) {
      for (const int threads : {1, 2}) {
        SCOPED_TRACE(RowName({lane.kernel, lane.name, Mode::hot, shape}).text());
        const Problem problem(lane.kernel, shape);
        const auto runner = lane.make(problem, threads);
        runner->run();
        runner->run();
        EXPECT_LE(runner->error(problem), lane.error_limit);
      }
    }
  }
}

TEST(Lanes, AWrongAnswerShowsInTheError) {
  struct Inflated : Runner {
    std::unique_ptr<Runner> honest;
    void run() override { honest->run(); }
    double output(std::size_t row, std::size_t col) const override {
      return 1.25 * honest->output(row, col);
    }
  };
  for (const Lane& lane : qkern_lanes()) {
    if (lane.kernel == Kernel::layer_norm || lane.name == "qkern_row") continue;
    const Problem problem(lane.kernel, {4, 64, 128});
    Inflated runner;
    runner.honest = lane.make(problem, 1);
    runner.run();
    EXPECT_NEAR(runner.error(problem), 0.25, 0.01);
  }
}

TEST(Versus, EveryRowHasAnErrorAndEveryPeerIsAccountedFor) {
  const BenchRun run({"--shapes=8x64x64", "--benchmark_filter=^versus/.*1t_hot"});
  ASSERT_EQ(run.code, 0) << run.err;
  EXPECT_EQ(run.row("versus/int8/qkern_1t_hot/8x64x64").error, 0);
  EXPECT_GT(run.row("versus/int4_a8/qkern_block_1t_hot/8x64x64").error, 0);
  for (const compare::Row& row : run.saved.rows) EXPECT_TRUE(row.error) << row.name;
  for (const KnownPeer& peer : known_peers()) {
    const bool missing = peer.load == nullptr;
    EXPECT_EQ(run.saved.context.contains("unavailable/versus/" + peer.name), missing);
    EXPECT_EQ(run.saved.context.contains("versus/" + peer.name), !missing);
    EXPECT_EQ(run.err.find(peer.name + " is unavailable") != std::string::npos, missing);
  }
}

TEST(Versus, SaysWhenAPeerHasWiderInstructionsThanTheTier) {
  EXPECT_EQ(unlimited_note(Isa::avx2, Isa::avx2, false), "");
  EXPECT_EQ(unlimited_note(Isa::avx512_vnni, Isa::avx512_vnni, true), "");
  EXPECT_EQ(unlimited_note(Isa::avx2, Isa::avx_vnni, false), ", cannot be limited to avx2");
  EXPECT_EQ(unlimited_note(Isa::avx2, Isa::avx2, true), ", cannot be limited to avx2");
}

TEST(Versus, BlockFormatsSkipAShapeThatTheyCannotHold) {
  const BenchRun run({"--shapes=2x16x33", "--benchmark_filter=^versus/.*1t_hot"});
  ASSERT_EQ(run.code, 0) << run.err;
  for (const compare::Row& row : run.saved.rows) EXPECT_THAT(row.name, HasSubstr("/int8/"));
}

class Report : public testing::Test {
 protected:
  Report() {
    const auto row = [](const std::string& lane, int microseconds) {
      return R"({"name": "versus/int8/)" + lane + R"(_1t_hot/8x4096x4096", "iterations": 1,)" +
             R"("error": 0, "time_unit": "us", "real_time": 9999, "cpu_time": )" +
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
  EXPECT_THAT(result.out, HasSubstr("MISSED; slower"));
  EXPECT_THAT(contents(table), HasSubstr("| 0.80x |"));
  EXPECT_THAT(contents(chart), HasSubstr("class='slower'><title>8x4096x4096: 0.80x"));
  for (const std::string& path : {table, chart}) {
    EXPECT_THAT(contents(path), HasSubstr("&#60;b>&#124;chip"));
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
