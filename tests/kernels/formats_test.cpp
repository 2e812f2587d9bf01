// Each format's bytes, values, sizes and quantizer.
#include <cmath>
#include <map>

#include "kernels/format_samples.hpp"

namespace qkern::test {
namespace {

std::uint64_t hash_of(const std::vector<float>& values) {
  return fnv1a(std::as_bytes(span(values)));
}

TEST(Formats, NamesParseInAnyCase) {
  EXPECT_EQ(parse_format("Q4_K"), Format::q4_k);
  EXPECT_EQ(parse_format("bF16"), Format::bf16);
  EXPECT_EQ(parse_format("q4_"), std::nullopt);
  EXPECT_EQ(parse_format("q4_k_m"), std::nullopt);
  for (const Format format : all_formats) EXPECT_EQ(parse_format(format_name(format)), format);
  EXPECT_EQ(format_of_gguf_type(14), Format::q6_k);
  EXPECT_EQ(format_of_gguf_type(UINT32_MAX), std::nullopt);
}

// Hashes of what the `gguf` package's dequantize gives for the same bytes, or ggml's.
TEST(Formats, ValuesAreThoseOfTheGgufPackage) {
  const std::map<Format, std::uint64_t> hashes{
      {Format::f32, 0xa06d8ffd7b5c9536},     {Format::f16, 0xfbd0d7e4c4bba93c},
      {Format::bf16, 0xd6a324ea0b264ef1},    {Format::q8_0, 0x623f5ad5f3c58faf},
      {Format::q4_0, 0x2c7f367febc17dec},    {Format::q4_1, 0x90d65d3be7b14494},
      {Format::q5_0, 0xf1443214d69cd9fb},    {Format::q5_1, 0xfbe346608f49e517},
      {Format::q2_k, 0x93710017cae6dc4d},    {Format::q3_k, 0xb09a27838cd97777},
      {Format::q4_k, 0xb2f946cd4c76ea4b},    {Format::q5_k, 0x68dad8d64e1f4a7b},
      {Format::q6_k, 0xa39f1d17093d773c},    {Format::iq4_nl, 0x3d2ef58ac3df960c},
      {Format::iq4_xs, 0x509b5ab31f352894},  {Format::mxfp4, 0x52906903a5ea8418},
      {Format::iq2_xxs, 0x3baf5dd613d63dcf}, {Format::iq2_xs, 0x70d7895b7fb42aad},
      {Format::iq3_xxs, 0xe16af72c1f7862a5}, {Format::iq1_s, 0xbcd4d38f3a59e080},
      {Format::iq3_s, 0xe33ca3236b1f286a},   {Format::iq2_s, 0x43ea1e6349c28b94},
      {Format::iq1_m, 0x3244b39e688c9acc},   {Format::tq1_0, 0x948a3d793f5a2180},
      {Format::tq2_0, 0xa3f998a5d17624b7},   {Format::nvfp4, 0xb3f5114d5a083fa1},
      {Format::q1_0, 0xa0405180d1e33325},    {Format::q2_0, 0xefea28dd2b496d18},
      {Format::f8_e4m3, 0x625151072bea882f}};
  for (const Format format : all_formats) {
    if (has_row_scales(format)) continue;
    Random random(1);
    ASSERT_TRUE(hashes.contains(format)) << format;
    EXPECT_EQ(hash_of(dequantized(random_weights(format, 19, 512, random))), hashes.at(format))
        << format;
  }
}

TEST(Formats, RowFormatsHoldAScaleAndThenValues) {
  const std::uint8_t int8[] = {0, 0, 0, 0x40, 1, 0x80, 0xff}, int4[] = {0, 0, 0, 0x40, 0x18, 0xf0};
  EXPECT_EQ(dequantized(Weights::from_bytes(Format::row_int8, std::as_bytes(span(int8)), 1, 3)),
            (std::vector{2.0f, -256.0f, -2.0f}));
  EXPECT_EQ(dequantized(Weights::from_bytes(Format::row_int4, std::as_bytes(span(int4)), 1, 3)),
            (std::vector{2.0f, -16.0f, -2.0f}));
}

TEST(Formats, BytesComeBackAsTheyWent) {
  Random random(2);
  for (const Format format : all_formats) {
    for (const size_t rows : {0u, 1u, 16u, 35u}) {
      for (const size_t cols : {size_t{0}, cols_for(format, 1), cols_for(format, 1099)}) {
        const std::vector<std::byte> bytes = random_bytes(format, rows, cols, random);
        const GuardedBuffer guarded(bytes, Placement::before_guard);
        const Weights weights =
            Weights::from_bytes(format, guarded.span(), rows, cols, {.threads = 2});
        EXPECT_EQ(weights.format(), format);
        EXPECT_EQ(weights.memory_bytes(), Weights::bytes_needed(format, rows, cols));
        ASSERT_TRUE(same_bits(bytes_of(weights), bytes)) << format << ' ' << rows << 'x' << cols;
      }
    }
  }
}

TEST(Formats, PackingAddsUnderFivePercent) {
  for (const Format format : all_formats) {
    for (const Shape shape : {Shape{1, 4096, 4096}, {1, 576, 1536}}) {
      EXPECT_LE(Weights::bytes_needed(format, shape.n, shape.k) * 100,
                file_bytes(format, shape.n, shape.k) * (format >= Format::iq1_s ? 104 : 105))
          << format;
    }
  }
}

TEST(Formats, SubnormalScalesDecodeExactly) {
  std::vector<std::byte> q8_0(34, std::byte{3});
  q8_0[0] = std::byte{1};
  q8_0[1] = std::byte{0};
  EXPECT_EQ(dequantized(Weights::from_bytes(Format::q8_0, q8_0, 1, 32))[0], 3 * 0x1p-24f);
  std::vector<std::byte> mxfp4(17, std::byte{3});
  mxfp4[0] = std::byte{0};
  EXPECT_EQ(dequantized(Weights::from_bytes(Format::mxfp4, mxfp4, 1, 32))[0], 3 * 0x1p-128f);
}

TEST(Formats, EveryE4m3KeepsItsValueAndTiesGoToEven) {
  for (unsigned bits = 0; bits < 0x7e; ++bits) {
    const auto value_of = [](unsigned code) {
      return std::ldexp(static_cast<float>(code % 8 + (code < 8 ? 0 : 8)),
                        std::max(static_cast<int>(code / 8), 1) - 10);
    };
    const float tie = (value_of(bits) + value_of(bits + 1)) / 2;
    const std::vector<float> w{value_of(bits), -value_of(bits + 1), tie, std::nextafter(tie, 0.0f)};
    const Weights weights = Weights::from_f32(Format::f8_e4m3, w, 1, 4);
    EXPECT_EQ(dequantized(weights), (std::vector{w[0], w[1], value_of(bits + bits % 2), w[0]}));
  }
}

TEST(Formats, ANumberThatIsNotFiniteIsRefusedBeforeMemoryIsTaken) {
  Random random(3);
  for (const Format format : all_formats) {
    std::vector<std::byte> bytes = random_bytes(format, 3, 256, random);
    std::fill_n(bytes.end() - static_cast<std::ptrdiff_t>(bytes.size() / 3), bytes.size() / 3,
                std::byte{0xff});
    EXPECT_TRUE(is_refused(
        [&] {
          (void)Weights::from_bytes(format, bytes, 3, 256, {}, std::pmr::null_memory_resource());
        },
        {"from_bytes", "not finite"}))
        << format;
    std::vector<float> w(3 * 256, 1.0f);
    w[700] = -kInfinity;
    EXPECT_TRUE(is_refused(
        [&] { (void)Weights::from_f32(format, w, 3, 256, {}, std::pmr::null_memory_resource()); },
        {"from_f32", "w[700]"}))
        << format;
  }
}

TEST(Formats, BadShapesAreRefused) {
  const std::vector<std::byte> bytes(143);
  EXPECT_TRUE(
      is_refused([&] { (void)Weights::from_bytes(Format::q4_k, bytes, 1, 256); }, {"143", "144"}));
  EXPECT_TRUE(is_refused([&] { (void)Weights::from_bytes(Format::q4_k, bytes, 1, 576); },
                         {"576", "256", "q4_k"}));
  EXPECT_TRUE(is_refused([&] { (void)Weights::from_bytes(Format::f32, bytes, SIZE_MAX / 2, 1); },
                         {"overflows"}));
  EXPECT_TRUE(is_refused([&] { (void)Weights::from_bytes(Format::f32, bytes, 1, SIZE_MAX / 4); },
                         {"overflows"}));
  EXPECT_TRUE(is_refused([&] { (void)Weights::from_bytes(static_cast<Format>(99), bytes, 1, 32); },
                         {"99"}));
  EXPECT_TRUE(is_refused([&] { (void)Weights::bytes_needed(Format::q8_0, 1, 33); }, {"33", "32"}));
  std::vector<std::byte> out(17);
  EXPECT_TRUE(is_refused([&] { Weights::from_bytes<Format::q4_0>(bytes, 1, 32).to_bytes(out); },
                         {"17", "18"}));
}

TEST(Formats, WeightsAreValues) {
  Random random(6);
  Weights weights = random_weights(Format::q5_k, 3, 256, random);
  const Weights copy = weights;
  const Weights moved = std::move(weights);
  EXPECT_EQ(bytes_of(copy), bytes_of(moved));
  EXPECT_EQ(weights.rows(), 0u);  // NOLINT(bugprone-use-after-move): the documented state
  EXPECT_TRUE(multiply(Weights(), {}, 3, {}).empty());
  EXPECT_TRUE(bytes_of(Weights()).empty());
}

}  // namespace
}  // namespace qkern::test
