// qkern-bench --kernel, as a kernel's author would meet it.
#include <gmock/gmock.h>

#include <fstream>

#include "gguf/writer.hpp"
#include "support/text.hpp"
#include "versus/bench_run.hpp"
#include "workloads/data.hpp"

namespace qkern::bench::versus {
namespace {

using test::BenchRun;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string kernel_flag(const std::string& path) {
  return "--kernel=" + path;
}

BenchRun trial(const std::string& kernels, const std::string& shapes,
               const std::string& filter = "^versus/f32/.*1t_hot") {
  return BenchRun({kernel_flag(QKERN_TRIAL_KERNELS), "--shapes=" + shapes, "--race-time=0",
                   "--benchmark_filter=" + filter},
                  {"TRIAL_KERNELS= " + kernels + ' '});
}

BenchRun with_library(const std::string& path) {
  return BenchRun({kernel_flag(path), "--shapes=1x8x32", "--benchmark_filter=^versus/"});
}

TEST(Plugin, TheExampleIsCheckedAndRacedHotAndCold) {
  const BenchRun run({kernel_flag(QKERN_EXAMPLE_KERNEL), "--shapes=1x256x256", "--race-time=0"});
  ASSERT_EQ(run.code, 0) << run.err;
  EXPECT_EQ(run.saved.rows.size(), 4);
  for (const std::string mode : {"1t_hot", "1t_cold"}) {
    const compare::Row& row = run.row("versus/q8_0/example_" + mode + "/1x256x256");
    EXPECT_LT(row.error.value(), 1e-5);
    EXPECT_LT(row.counters.at("outlier_error"), 1e-5);
    EXPECT_LT(row.counters.at("ratio_low"), row.counters.at("ratio"));
    EXPECT_GT(row.counters.at("ratio_high"), row.counters.at("ratio"));
  }
  const compare::Row& ours = run.row("versus/q8_0/qkern_1t_cold");
  // Rounding to int8: the largest of 32 is about 2.25 deviations, over 127 steps and sqrt(12).
  EXPECT_NEAR(ours.error.value(), 0.0051, 0.001);
  EXPECT_GT(ours.counters.at("bandwidth_share"), 0);
  for (const std::string_view line : split(run.out, '\n')) {
    if (line.find(QKERN_EXAMPLE_KERNEL) == std::string::npos) {
      EXPECT_LE(line.size(), 100) << line;
    }
  }
  EXPECT_THAT(run.out, AllOf(HasSubstr("95% interval"), Not(HasSubstr("arget"))));
}

TEST(Plugin, EveryLaneOfEveryFormatPassesItsChecks) {
  const BenchRun run({"--versus", kernel_flag(QKERN_OWN_KERNEL), "--shapes=3x72x256",
                      "--race-time=0", "--benchmark_filter=^versus/([^il]|iq).*1t_hot"});
  ASSERT_EQ(run.code, 0) << run.err;
  for (const std::string format : {"f16", "q2_k", "iq4_xs", "mxfp4", "row_int4"}) {
    EXPECT_EQ(run.row("versus/" + format + "/qkern_2_1t_hot").error,
              run.row("versus/" + format + "/qkern_1t_hot").error);
  }
  EXPECT_EQ(run.row("versus/q4_k/qkern_1t_hot").counters.at("bits_per_weight"), 4.5);
}

// Four times the work, so that no noise can change the order.
TEST(Plugin, TheRatioIsTheKernelsTimeOverQkerns) {
  const BenchRun run = trial("right fourfold", "2x64x64", "/(right|fourfold)_1t_hot");
  ASSERT_EQ(run.code, 0) << run.err;
  EXPECT_GT(run.row("versus/f32/fourfold").counters.at("ratio"),
            run.row("versus/f32/right").counters.at("ratio"));
}

TEST(Plugin, EachKindOfWrongAnswerFailsItsOwnRow) {
  const BenchRun run = trial(
      "rough too_rough clamps skips_one bad_edge overruns remembers tires aborts_in_release "
      "writes_weights",
      "16x128x64");
  EXPECT_EQ(run.code, 1);
  for (const auto& [kernel, message] :
       {std::pair{"too_rough", "the error is 6%, over 5%"},
        {"rough", "the outputs are 1% too large"},
        {"tires", "after it was timed"},
        {"aborts_in_release", "the release of kernel 'aborts_in_release' at f32 16x128x64 crashed"},
        {"writes_weights", "crashed: Segmentation"},
        {"clamps", "with outliers"},
        {"skips_one", "out[15, 127] was not written"},
        {"bad_edge", "result: out[15, 127] is"},
        {"overruns", "past the end"},
        {"remembers", "activation, the error is"}}) {
    EXPECT_THAT(run.row(std::string("versus/f32/") + kernel).message, HasSubstr(message));
  }
}

TEST(Plugin, ADeepRowHidesNoFaultAndNoWorkOnAnotherThread) {
  const BenchRun run = trial("drops_tail divides_by_zero delegates", "4x64x8192");
  EXPECT_EQ(run.code, 1);
  EXPECT_THAT(run.row("versus/f32/drops_tail").message, HasSubstr("with zeros between"));
  EXPECT_THAT(run.row("versus/f32/divides_by_zero").message, HasSubstr("is not finite"));
  EXPECT_THAT(run.row("versus/f32/delegates").message, HasSubstr("another does its work"));
}

TEST(Plugin, AKernelThatOnlyRemembersItsAnswersIsUnderTheFloor) {
  EXPECT_THAT(trial("memorizes", "1x64x32768").row("versus/f32/memorizes").message,
              HasSubstr("under half the floor"));
}

TEST(Plugin, OnlyALaneThatRoundsTheWeightsIsLabelledSo) {
  const BenchRun run = trial("right rounds_weights", "3x64x256");
  ASSERT_EQ(run.code, 0) << run.err;
  EXPECT_LT(run.row("versus/f32/right").counters.at("lossless_error"), 1e-6);
  EXPECT_NEAR(run.row("versus/f32/rounds_weights").counters.at("lossless_error"), 0.0033, 0.0005);
  EXPECT_THAT(run.out, HasSubstr("rounds the weights"));
  EXPECT_EQ(run.out.find("rounds the weights"), run.out.rfind("rounds the weights"));
}

TEST(Plugin, OfTwoBuildsInCppEachRunsItsOwnKernel) {
  const BenchRun run({kernel_flag(QKERN_RIGHT_TWIN), kernel_flag(QKERN_WRONG_TWIN),
                      "--shapes=2x64x256", "--race-time=0", "--benchmark_filter=^versus/.*1t_hot"});
  EXPECT_TRUE(run.row("versus/f32/twin_1t").measured());
  EXPECT_THAT(run.row("versus/f32/twin_2_1t").message, HasSubstr("the error is 100%"));
}

TEST(Plugin, TheCheckNamesTheSmallestCaseThatFailsAndTimesNothing) {
  const BenchRun run({"--check", kernel_flag(QKERN_TRIAL_KERNELS)},
                     {"TRIAL_KERNELS= right fours_only "});
  EXPECT_EQ(run.code, 1);
  EXPECT_THAT(run.out, AllOf(HasSubstr("right, f32: 990 cases pass"),
                             HasSubstr("fours_only, f32: FAILS at 1x3x1 on 1 thread")));
  EXPECT_TRUE(run.saved.rows.empty());

  const BenchRun ours({"--check", kernel_flag(QKERN_OWN_KERNEL), "--formats=q4_0,row_int4"});
  EXPECT_EQ(ours.code, 0) << ours.out;
  EXPECT_THAT(ours.out, HasSubstr("q4_0: 495 cases pass"));
  EXPECT_THAT(BenchRun({"--check"}).err, HasSubstr("--check needs --kernel"));
}

TEST(Plugin, ACrashIsNamedAndLosesNoOtherRow) {
  const BenchRun run =
      trial("right crashes_late crashes_in_prepare crashes_in_thread", "1x16x64,1x16x128,2x16x64");
  EXPECT_EQ(run.code, 1) << run.err;
  EXPECT_THAT(run.err, HasSubstr("kernel 'crashes_late' at f32 1x16x128 crashed: Segmentation"));
  EXPECT_THAT(run.err, HasSubstr("kernel 'crashes_in_prepare' at f32 1x16x128 crashed: Aborted"));
  EXPECT_THAT(run.err, HasSubstr("kernel 'crashes_in_thread' at f32 1x16x64 crashed: Illegal"));
  EXPECT_TRUE(run.row("versus/f32/crashes_late_1t_hot/1x16x64").measured());
  EXPECT_TRUE(run.row("versus/f32/crashes_in_prepare_1t_hot/1x16x64").measured());
  EXPECT_THAT(run.row("versus/f32/crashes_late_1t_hot/2x16x64").message, HasSubstr("not run"));
  EXPECT_TRUE(run.row("versus/f32/right_1t_hot/2x16x64").measured());
}

TEST(Plugin, AnUnusableLibraryExitsWith2AndSaysWhy) {
  const auto expect_refusal = [](const BenchRun& run, const std::string& file, const char* cause) {
    EXPECT_EQ(run.code, 2);
    EXPECT_THAT(run.err, HasSubstr(file + ": " + cause));
    EXPECT_TRUE(run.saved.rows.empty());
  };
  expect_refusal(with_library("missing.so"), "missing.so", "cannot be loaded");
  expect_refusal(with_library(__FILE__), __FILE__, "cannot be loaded");
  expect_refusal(with_library(QKERN_NO_EXPORT), QKERN_NO_EXPORT,
                 "does not export qkern_kernels_v1");
  expect_refusal(trial("", "1x8x32"), QKERN_TRIAL_KERNELS, "qkern_kernels_v1 must list");
  expect_refusal(trial("incomplete", "1x8x32"), QKERN_TRIAL_KERNELS, "kernel 0 lacks");
  expect_refusal(trial("declines", "1x8x32"), QKERN_TRIAL_KERNELS, "accepts no problem");
  expect_refusal(BenchRun({"--formats=q4_k,q9"}), "--formats", "unknown format 'q9'");
  expect_refusal(with_library(""), "--kernel", "expected the path");
  EXPECT_THAT(BenchRun({kernel_flag(QKERN_EXAMPLE_KERNEL), "--targets-only"}).err,
              HasSubstr("neither --kernel nor --formats"));
}

TEST(Plugin, ARowThatWasAskedForNeverVanishesSilently) {
  const BenchRun run({kernel_flag(QKERN_EXAMPLE_KERNEL), "--shapes=1x8x32,1x8x33", "--threads=1,2",
                      "--race-time=0", "--benchmark_filter=^versus/"});
  ASSERT_EQ(run.code, 0) << run.err;
  EXPECT_THAT(run.err,
              HasSubstr("q8_0/* is unavailable: it needs K to be a multiple of 32 (1x8x33)"));
  EXPECT_THAT(run.err, HasSubstr("example_2t is unavailable: the kernel declines (1x8x32)"));
  EXPECT_THAT(run.err, Not(HasSubstr("q4_k")));
}

TEST(Plugin, ALibraryWithNoRowIsToldWhy) {
  EXPECT_THAT(BenchRun({kernel_flag(QKERN_EXAMPLE_KERNEL), "--shapes=1x8x33"}).err,
              HasSubstr("q8_0/* is unavailable: it needs K to be a multiple of 32"));
}

TEST(Plugin, AModelGivesRowsForEachKindOfMatrixAndForAllTogether) {
  test::GgufWriter model;
  for (const auto& [name, rows] : {std::pair{"blk.0.attn_q.weight", 24U},
                                   {"blk.1.attn_q.weight", 24U},
                                   {"output.weight", 40U}}) {
    const Buffer<float> values = random_normal(rows * 64, model.bytes().size());
    model.tensor(name, test::kF32, {64, rows},
                 {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
  }
  const process::TemporaryFolder folder;
  const std::string file = folder.path() / "tiny.gguf";
  std::ofstream(file) << model.bytes();

  const BenchRun run({kernel_flag(QKERN_TRIAL_KERNELS), "--model=" + file, "--batch=2",
                      "--threads=1", "--race-time=0", "--benchmark_filter=^versus/"},
                     {"TRIAL_KERNELS= right too_rough "});
  EXPECT_EQ(run.saved.rows.size(), 9) << run.err;
  EXPECT_TRUE(run.row("versus/f32/right_1t_hot/2x24x64").measured());
  const compare::Row& all = run.row("versus/products/right_1t/2");
  EXPECT_LT(all.error.value(), 1e-5);
  EXPECT_GT(all.counters.at("ratio"), 0);
  EXPECT_THAT(run.row("versus/products/too_rough_1t/2").message, HasSubstr("the error is 6%"));

  EXPECT_THAT(BenchRun({"--model=" + file, "--formats=q2_k"}).err,
              AllOf(HasSubstr("versus/q2_k is unavailable: the model has no matrix"),
                    HasSubstr("versus/products is unavailable: --formats leaves out")));
}

TEST(Plugin, AKernelsNameStaysText) {
  const BenchRun run = trial("<b>|a/\"\033[2J\xff", "1x8x32");
  ASSERT_EQ(run.code, 0) << run.err;
  EXPECT_THAT(run.out, AllOf(HasSubstr("<b>|a/\"\\x1b[2J"), Not(HasSubstr("\033"))));
  const auto table = run.folder.path() / "table.md";
  const auto chart = run.folder.path() / "chart.svg";
  ASSERT_TRUE(process::run({{QKERN_VERSUS_REPORT, run.file, "--markdown", table, "--svg", chart}},
                           process::Seconds(60))
                  .ok());
  for (const auto& path : {table, chart}) {
    std::ifstream in(path);
    const std::string text(std::istreambuf_iterator<char>(in), {});
    EXPECT_THAT(text, AllOf(HasSubstr("&lt;b&gt;"), Not(HasSubstr("<b>"))));
  }
}

}  // namespace
}  // namespace qkern::bench::versus
