// The inputs and checks behind every row: each check must be able to fail.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <set>
#include <thread>

#include "harness/host.hpp"
#include "workloads/data.hpp"
#include "workloads/matrix.hpp"
#include "workloads/rotation.hpp"
#include "workloads/stress.hpp"
#include "workloads/verify.hpp"

namespace qkern::bench {
namespace {

class FloatCheck : public testing::Test {
 protected:
  static constexpr Shape kShape{64, 256, 64};

  FloatCheck() {
    for (std::size_t i = 0; i < out_.size(); ++i) {
      const float* row = &a_[i / kShape.n * kShape.k];
      out_[i] = std::inner_product(row, row + kShape.k, &weights_[i % kShape.n * kShape.k], 0.0F);
    }
  }

  FloatProduct product() {
    const auto weight_row = [this](std::size_t row, std::span<float> values) {
      std::copy_n(&weights_[row * kShape.k], kShape.k, values.begin());
    };
    return {kShape, a_, weight_row};
  }

  double check(Accuracy accuracy) { return Oracle(product()).check(out_, accuracy); }

  Buffer<float> a_ = random_normal(kShape.m * kShape.k, 1);
  Buffer<float> weights_ = random_normal(kShape.n * kShape.k, 2);
  Buffer<float> out_ = Buffer<float>(kShape.m * kShape.n);
};

TEST_F(FloatCheck, FindsOneWrongOutput) {
  EXPECT_LT(check(accuracy_of(Activations::f32)), 1e-6);
  out_[1234] += 0.01F;
  EXPECT_THROW(check(accuracy_of(Activations::f32)), WrongResult);
  out_[1234] += 1;
  EXPECT_THROW(check(accuracy_of(Activations::int8)), WrongResult);
  out_[1234] = NAN;
  EXPECT_THROW(check(accuracy_of(Activations::int8)), WrongResult);
}

TEST_F(FloatCheck, HoldsThePooledErrorToTheFormatsLimit) {
  for (float& value : out_) value *= 1.005F;
  EXPECT_NEAR(check(accuracy_of(Activations::int8)), 0.005, 1e-5);
  EXPECT_THROW(check(accuracy_of(Activations::bf16)), WrongResult);
  for (float& value : out_) value *= 1.002F;
  EXPECT_THROW(check(accuracy_of(Activations::int8)), WrongResult);
  EXPECT_NEAR(check(accuracy_of(Activations::int8_row)), 0.007, 1e-4);
  for (float& value : out_) value *= 1.0045F;
  EXPECT_THROW(check(accuracy_of(Activations::int8_row)), WrongResult);
}

TEST_F(FloatCheck, ASpotCheckReachesTheLastOutput) {
  EXPECT_LT(Oracle(product(), kSpot).check(out_, accuracy_of(Activations::f32)), 1e-6);
  out_.back() += 1;
  EXPECT_THROW(Oracle(product(), kSpot).check(out_, accuracy_of(Activations::int8)), WrongResult);
}

TEST(BytesCheck, FindsWeightsThatAreNotTheFiles) {
  const Buffer<float> values = random_normal(20 * 32, 1);
  const Weights weights = Weights::from_f32(Format::q8_0, values, 20, 32);
  std::vector<std::byte> bytes(file_bytes(Format::q8_0, 20, 32));
  weights.to_bytes(bytes);
  EXPECT_NO_THROW(check_against_bytes(weights, bytes));
  bytes.back() ^= std::byte{1};
  EXPECT_THROW(check_against_bytes(weights, bytes), WrongResult);
}

TEST(Int8Check, RoundsHalvesAwayFromZeroBeforeTheBias) {
  const std::vector<std::int8_t> a{-128, 1};
  const std::vector<std::int8_t> b{-1, 1, 1, -1};
  const std::vector<float> scales{1, 1};
  const std::vector<std::int32_t> bias{0, 100};
  const Int8Product product{{1, 2, 2}, a, 0.5F, b, scales, bias};
  EXPECT_NO_THROW(check_int8_product(product, std::vector{65, 35}));
  EXPECT_THROW(check_int8_product(product, std::vector{65, 36}), WrongResult);
}

TEST(NormCheck, TellsTheTwoNormsApart) {
  const std::vector<float> x{1, 7};
  const std::vector<float> gamma{1, 2};
  const std::vector<float> beta{0, 1};
  const std::vector<float> layer{-1, 3};
  const std::vector<float> rms{0.2F, 2.8F};
  EXPECT_EQ(check_norm(x, gamma, beta, 0, layer), 0);
  EXPECT_LT(check_norm(x, gamma, {}, 0, rms), 1e-6);
  EXPECT_THROW(check_norm(x, gamma, beta, 0, rms), WrongResult);
}

TEST(Data, RandomValuesFollowTheSeedAndTheDeviation) {
  const Buffer<float> values = random_normal(100'000, 7, 3);
  EXPECT_EQ(values, random_normal(100'000, 7, 3));
  EXPECT_NE(values, random_normal(100'000, 8, 3));
  const double squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
  EXPECT_NEAR(std::sqrt(squares / 100'000), 3, 0.03);
  EXPECT_EQ(std::ranges::min(random_int8(4099, 1)), -128);
}

TEST(Data, CoreInputsAreSigned) {
  EXPECT_EQ(line(4), (Buffer<float>{-0.02F, -0.01F, 0, 0.01F}));
  EXPECT_EQ(unit(4), (Buffer<float>{0, 0.25F, 0.5F, 0.75F}));
  EXPECT_EQ(saw(201).back(), -1);
  EXPECT_EQ(ramp8(257).back(), -128);
}

TEST(Data, ASampleIsDistinctAndReachesBothEnds) {
  for (const std::size_t count : {1U, 63U, 64U, 65U, 11008U}) {
    const auto indices = sample_indices(count, 64, count);
    ASSERT_EQ(indices.size(), std::min<std::size_t>(count, 64));
    EXPECT_EQ(indices.front(), 0);
    EXPECT_EQ(indices.back(), count - 1);
    EXPECT_EQ(std::ranges::adjacent_find(indices, std::greater_equal{}), indices.end());
  }
}

TEST(Roofline, TheFloorIsTheLargerOfTheTwoLimits) {
  const auto floor_ns = [](Work work) {
    return roofline(work, Multiplier::int8)(Ceilings::remembered);
  };
  EXPECT_DOUBLE_EQ(floor_ns({1'000'000'000, 1}), 1e18 / multiply_ceiling(Multiplier::int8));
  EXPECT_DOUBLE_EQ(floor_ns({1, 10'000}), 1e13 / bandwidth_ceiling(10'000));
}

// A sleep is never short, so no machine gives either thread more than 500 steps a second.
TEST(Roofline, EachThreadCountsForItsOwnPartOfAStep) {
  std::array<std::thread::id, 2> ids;
  const Stress stress("sleep", 2, /*units_per_step=*/2, [&](std::size_t thread) {
    ids.at(thread) = std::this_thread::get_id();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  });
  EXPECT_LE(stress.peak_rate(), 1000);
  EXPECT_NE(ids[1], std::thread::id());
}

TEST(Matrices, ThoseForPlugInsHoldEveryCode) {
  const auto codes_in = [](Format format, Variety variety) {
    std::set<int> codes;
    const SharedBytes bytes = random_matrix(format, 128, 256, variety).distinct_rows();
    for (std::size_t i = 0; i < bytes.view.size(); ++i) {
      if (i % file_bytes(format, 1, 32) >= 2) codes.insert(std::to_integer<int>(bytes.view[i]));
    }
    return codes.size();
  };
  EXPECT_LT(codes_in(Format::mxfp4, Variety::typical), 256);
  EXPECT_EQ(codes_in(Format::mxfp4, Variety::every_code), 256);
  EXPECT_EQ(codes_in(Format::q8_0, Variety::every_code), 255);
}

TEST(Roofline, ColdCopiesOverflowTheLastCache) {
  for (const std::size_t bytes : {1000U, 1U << 20, 1U << 31}) {
    EXPECT_GT(cold_copies(bytes) * bytes, 2 * cache_sizes().all_last);
  }
}

}  // namespace
}  // namespace qkern::bench
