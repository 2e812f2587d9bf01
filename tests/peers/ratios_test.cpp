#include "peers/ratios.hpp"

#include <gtest/gtest.h>

namespace qkern::bench::versus {
namespace {

Measurement timed(const std::string& name, double ns, std::map<std::string, double> counters = {}) {
  counters.emplace("error", 0);
  return measurement("versus/" + name, ns, counters).value_or(Measurement{});
}

Ratio first_ratio(const std::vector<Measurement>& run, Targets targets = Targets::avx2) {
  return standings(run, targets).at(0).ratios.at(0);
}

TEST(RowName, ParsesWhatItPrints) {
  for (const Kernel kernel : kKernels) {
    for (const Mode mode : kModes) {
      const std::string text = RowName{kernel, "a_lane", mode, {1, 20, 300}}.text();
      EXPECT_EQ(RowName::parse(text + "/real_time").value_or(RowName{}).text(), text);
    }
  }
  for (const char* other : {"", "versus/", "model/int8/qkern_1t_hot/1x2x3",
                            "versus/int8/qkern/1x2x3", "versus/int8/qkern_1t_hot/1x2"}) {
    EXPECT_FALSE(RowName::parse(other)) << other;
  }
}

TEST(Standings, OnlyAMeasuredZeroMakesAPeerExact) {
  std::vector<Measurement> run{
      timed("int8/qkern_1t_hot/8x4096x4096", 100), timed("int8/ort_u8u8_1t_hot/8x4096x4096", 120),
      timed("int8/ort_u8s8_1t_hot/8x4096x4096", 95, {{"error", 0.09}}),
      timed("int8/onednn_conv_u8s8_1t_hot/8x4096x4096", 99, {{"error", 0.09}}),
      timed("int8/onednn_u8s8_1t_hot/8x4096x4096", 90, {{"error", 0.09}})};
  EXPECT_EQ(first_ratio(run).rival.row.lane, "ort_u8u8");
  EXPECT_DOUBLE_EQ(first_ratio(run).speedup, 1.2);
  EXPECT_EQ(first_ratio(run).verdict, Verdict::met);

  run.back().error = 0;  // as on a CPU with VNNI
  EXPECT_EQ(first_ratio(run).rival.row.lane, "onednn_u8s8");
  EXPECT_EQ(first_ratio(run).verdict, Verdict::missed);
}

TEST(Standings, AnAbsentPeerLeavesAWinPartial) {
  std::vector<Measurement> run{timed("int4_a8/qkern_block_1t_hot/32x4864x896", 100),
                               timed("int4_a8/ort_nbits_1t_hot/32x4864x896", 210)};
  EXPECT_EQ(first_ratio(run).verdict, Verdict::partial);
  run.push_back(timed("int4_a8/ggml_q4_0_1t_hot/32x4864x896", 190));
  EXPECT_EQ(first_ratio(run).verdict, Verdict::missed);
}

TEST(Standings, DotProductTiersHaveTheirOwnMargins) {
  const auto verdict_at = [](const char* isa, double peer_ns) {
    return first_ratio({timed("int4_a8/qkern_block_1t_hot/32x4864x896", 100),
                        timed("int4_a8/ort_nbits_1t_hot/32x4864x896", peer_ns),
                        timed("int4_a8/ggml_q4_0_1t_hot/32x4864x896", 300)},
                       targets_of(isa))
        .verdict;
  };
  for (const char* isa : {"avx_vnni", "avx512_vnni", "neon_dotprod", "neon_i8mm"}) {
    EXPECT_EQ(verdict_at(isa, 135), Verdict::met) << isa;
    EXPECT_EQ(verdict_at(isa, 125), Verdict::missed) << isa;
  }
  EXPECT_EQ(verdict_at("avx2", 135), Verdict::missed);
}

TEST(Standings, BandwidthCanMeetAOneRowTarget) {
  const auto verdict_at = [](double bytes_per_second) {
    return first_ratio({timed("int8/qkern_1t_cold/1x4096x4096", 100,
                              {{"bytes_per_second", bytes_per_second}, {kBandwidthCounter, 20}}),
                        timed("int8/xnnpack_qs8_1t_cold/1x4096x4096", 100),
                        timed("int8/xnnpack_qs8_1t_hot/1x4096x4096", 10)})
        .verdict;
  };
  EXPECT_EQ(verdict_at(18.2), Verdict::met);
  EXPECT_EQ(verdict_at(17.8), Verdict::missed);
}

TEST(Standings, ThreadsAreHeldToTheCeilingsSpeedUp) {
  const auto verdict_at = [](double ceiling) {
    return first_ratio(
               {timed("int8/qkern_1t_hot/512x2048x2048", 150),
                timed("int8/qkern_mt_hot/512x2048x2048", 100, {{kSpeedupCounter, ceiling}})})
        .verdict;
  };
  EXPECT_EQ(verdict_at(1.6), Verdict::met);
  EXPECT_EQ(verdict_at(2), Verdict::missed);
}

TEST(Standings, OtherShapesGetARatioAndNoVerdict) {
  const Measurement ours = timed("int8/qkern_1t_hot/8x512x512", 100);
  EXPECT_EQ(first_ratio({ours, timed("int8/ort_u8u8_1t_hot/8x512x512", 50)}).verdict,
            Verdict::untargeted);
  EXPECT_TRUE(
      standings(std::vector{ours, timed("int8/ort_u8u8_1t_hot/32x512x512", 50)}, Targets::avx2)
          .empty());
  EXPECT_FALSE(target_needs(ours.row, Targets::avx2));
  EXPECT_TRUE(target_needs({Kernel::layer_norm, "onednn", Mode::hot, {64, 768, 1}}, Targets::avx2));
}

}  // namespace
}  // namespace qkern::bench::versus
