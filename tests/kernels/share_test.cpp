// Calls that an engine runs in shares, on threads of its own.
#include "kernels/documented_paths.hpp"

namespace qkern::test {
namespace {

TEST_P(Tier, SharesWriteEachOutputOnceWithTheBitsOfTheWhole) {
  constexpr size_t kWidth = 150;
  Random random(1);
  const Weights first = random_weights(Format::q4_k, 70, 256, random),
                second = random_weights(Format::row_int8, 80, 256, random);
  const std::vector<float> bias = random.gaussians(80);
  for (const size_t m : {1u, 45u}) {
    const std::vector<float> a = random_matrix(m, 256, random);
    // An output that was added to twice would show.
    const auto multiply_into = [&](span<float> out, Share share) {
      const Projection both[] = {{first, out, {.accumulate = true, .stride = kWidth}},
                                 {second, out.subspan(70), {bias, 0.5f, true, kWidth}}};
      matmul(both, a, m, {4, Activations::int8, isa(), nullptr, share});
    };
    std::vector<float> whole(m * kWidth, 1.0f);
    multiply_into(whole, {});
    for (const int count : {2, 7, 64}) {
      std::vector<float> out(whole.size(), 1.0f);
      for (int index = count - 1; index >= 0; --index) {
        const auto untouched = std::ranges::count(out, 1.0f);
        multiply_into(out, {index, count});
        EXPECT_LE(untouched - std::ranges::count(out, 1.0f), std::ssize(out) * 6 / 10);
      }
      EXPECT_EQ(last_product_path().threads, 1);
      EXPECT_TRUE(same_bits(out, whole)) << "m " << m << ", " << count << " shares";
    }
  }
}

TEST_P(Tier, RowsQuantizedInSharesGiveTheBitsOfInt8) {
  constexpr size_t kM = 19, kK = 77, kStride = 90;
  Random random(2);
  const Weights weights = random_weights(Format::row_int4, 40, kK, random);
  const std::vector<float> a = random_matrix(kM, kStride, random);
  std::vector<std::byte> memory(QuantizedActivations::bytes_needed(kM, kK), std::byte{0xff});
  for (const int index : {2, 0, 1}) {
    EXPECT_GT(std::ranges::count(memory, std::byte{0xff}), std::ssize(memory) / 4);
    QuantizedActivations::quantize_into(Strided(a, kStride), kM, kK, memory,
                                        {.isa = isa(), .share = {index, 3}});
  }
  const auto quantized = QuantizedActivations::view(memory, kM, kK);
  EXPECT_TRUE(quantized.values().empty());
  std::vector<float> out(kM * 40, kNan), expected = out;
  for (int index = 0; index < 4; ++index) {
    matmul(weights, quantized, out, {}, {.isa = isa(), .share = {index, 4}});
  }
  EXPECT_TRUE(ran_on(isa(), Format::row_int4, Activations::int8));
  matmul(weights, Strided(a, kStride), kM, expected, {}, {1, Activations::int8, isa()});
  EXPECT_TRUE(same_bits(out, expected));
}

TEST(Shares, AViewOfQuantizedRowsIsRefusedWhereItCannotServe) {
  Random random(3);
  const std::vector<float> a(64, 1.0f);
  std::vector<float> floats(64);
  const span<std::byte> memory = std::as_writable_bytes(span(floats));
  QuantizedActivations::quantize_into(a, 2, 32, memory);
  const auto quantized = QuantizedActivations::view(memory, 2, 32);
  std::vector<float> out(6);
  EXPECT_TRUE(
      is_refused([&] { matmul(random_weights(Format::f16, 3, 32, random), quantized, out); },
                 {"view", "f16"}));
  EXPECT_TRUE(
      is_refused([&] { matmul(random_weights(Format::q8_0, 3, 32, random), quantized, floats); },
                 {"overlaps a"}));
  EXPECT_TRUE(is_refused([&] { QuantizedActivations::quantize_into(floats, 2, 32, memory); },
                         {"overlaps a"}));
  EXPECT_TRUE(
      is_refused([&] { QuantizedActivations::quantize_into(a, 3, 32, memory); }, {"a holds 64"}));
  EXPECT_TRUE(
      is_refused([&] { return QuantizedActivations::view(memory, 8, 32); }, {"memory holds 256"}));
  EXPECT_TRUE(is_refused([&] { return QuantizedActivations::view(memory.subspan(1), 2, 32); },
                         {"aligned"}));
}

TEST(Shares, AreRefusedIfOutOfRangeOrByCallsThatCannotBeShared) {
  const std::vector<float> ones(32, 1.0f);
  const Weights weights = Weights::from_f32<Format::q4_0>(ones, 1, 32);
  std::vector<float> out(32);
  for (const Share share : {Share{2, 2}, {-1, 2}, {0, 0}, {1, 1}}) {
    EXPECT_TRUE(is_refused([&] { matmul(weights, ones, 1, out, {}, {.share = share}); },
                           {"options.share"}));
  }
  const Options shared{.share = {0, 2}};
  const std::function<void()> calls[] = {
      [&] { rms_norm(ones, ones, 0, out, shared); },
      [&] { QuantizedActivations().assign(ones, 1, 32, shared); },
      [&] { static_cast<void>(Weights::from_f32<Format::q4_0>(ones, 1, 32, shared)); }};
  for (const auto& call : calls) EXPECT_TRUE(is_refused(call, {"cannot be shared"}));
}

}  // namespace
}  // namespace qkern::test
