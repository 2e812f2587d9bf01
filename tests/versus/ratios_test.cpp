#include "report/standings.hpp"

#include <gmock/gmock.h>

#include "groups/versus/contests.hpp"

namespace qkern::bench::versus {
namespace {

Measurement timed(const std::string& name, double ns, std::map<std::string, double> counters = {}) {
  counters.emplace("error", 0);
  return measurement("versus/" + name, ns, counters).value();
}

std::map<std::string, double> paired(double ratio, const std::string& name = "ratio") {
  return {{name, ratio}, {name + "_low", ratio - 0.1}, {name + "_high", ratio + 0.1}};
}

TEST(Standings, ThePairedRatioOverrulesTheTimes) {
  const auto all = standings(std::vector{timed("q4_0/qkern_1t_hot/8x64x64", 100),
                                         timed("q4_0/a_1t_hot/8x64x64", 110, paired(2)),
                                         timed("q4_0/qkern_2_1t_hot/8x64x64", 300, paired(1.5)),
                                         timed("q4_0/a_1t_cold/8x64x64", 1, paired(0.5)),
                                         timed("q4_0/a_1t_hot/9x64x64", 1, paired(0.5))});
  ASSERT_EQ(all.size(), 1);
  EXPECT_EQ(all[0].duels.size(), 2);
  EXPECT_EQ(all[0].closest.at(0).rival.row.lane, "qkern_2");
  EXPECT_DOUBLE_EQ(all[0].closest.at(0).lead.low, 1.4);
}

TEST(Standings, EachInt4LaneHasItsOwnPairing) {
  auto both = paired(2);
  both.merge(paired(3, "row_ratio"));
  const auto all = standings(std::vector{timed("int4_a8/qkern_block_1t_hot/8x64x64", 100),
                                         timed("int4_a8/qkern_row_1t_hot/8x64x64", 100),
                                         timed("int4_a8/ort_nbits_1t_hot/8x64x64", 100, both)});
  EXPECT_EQ(spread(all.at(0)).median, 2);
  EXPECT_EQ(spread(all.at(1)).median, 3);
}

TEST(Standings, OnlyAMeasuredZeroMakesAPeerExact) {
  const auto all = standings(std::vector{
      timed("int8/qkern_1t_hot/8x64x64", 100), timed("int8/ort_u8u8_1t_hot/8x64x64", 120),
      timed("int8/ort_u8s8_1t_hot/8x64x64", 95, {{"error", 0.09}})});
  EXPECT_DOUBLE_EQ(spread(all.at(0)).median, 0.95);
  EXPECT_EQ(all.at(1).subject, "int8, exact peers");
  EXPECT_DOUBLE_EQ(spread(all.at(1)).median, 1.2);
}

TEST(Tables, AFormatGetsOneLine) {
  std::vector<Measurement> run;
  const auto add = [&](const std::string& rest, double ns, double lead) {
    run.push_back(timed("q4_k/qkern_" + rest, ns, {{kBitsCounter, 4.5}, {kShareCounter, 0.9}}));
    run.push_back(timed("q4_k/ik_" + rest, ns, paired(lead)));
    run.push_back(timed("q4_k/ggml_" + rest, ns, paired(9)));
  };
  add("1t_hot/8x100x100", 1600, 1.3);
  add("1t_hot/32x100x100", 3200, 0.8);
  add("1t_hot/512x100x100", 34000, 1.6);
  add("1t_hot/1x100x100", 400, 1.05);
  add("1t_cold/1x100x100", 800, 1.2);
  const std::string page = render_markdown(standings(run), {});
  EXPECT_THAT(page, testing::HasSubstr(
                        "| q4\\_k | 4.50 | 200 | 1.30x | 0.80x | ik | 50 | 1.05x | 1.20x | 90% |"));
  EXPECT_THAT(page, testing::HasSubstr("| 0.70 to 0.90 | 90% | qkern is slower |"));
  EXPECT_THAT(page, testing::HasSubstr("| 0.95 to 1.15 | 90% | cannot tell |"));
}

TEST(KeyRows, DependOnTheShapeTheLaneAndTheTier) {
  const auto is_key = [](const char* name, const char* isa = "avx2") {
    return is_key_row(RowName::parse(std::string("versus/") + name).value(), isa);
  };
  EXPECT_TRUE(is_key("layer_norm/onednn_1t_hot/64x768x1"));
  EXPECT_TRUE(is_key("int4_a8/qkern_row_mt_hot/32x4864x896"));
  EXPECT_FALSE(is_key("int4_a8/ort_nbits_mt_hot/32x4864x896"));
  EXPECT_FALSE(is_key("int8/qkern_1t_hot/8x512x512"));
  EXPECT_FALSE(is_key("int8/ggml_q8_0_1t_hot/8x4096x4096"));
  EXPECT_TRUE(is_key("int8/ggml_q8_0_1t_hot/8x4096x4096", "avx512_vnni"));
}

}  // namespace
}  // namespace qkern::bench::versus
