// The C interface, through the shared library alone.
#include <gmock/gmock.h>
#include <qkern/qkern.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <memory>
#include <random>
#include <thread>
#include <vector>

#include "gguf/writer.hpp"

namespace qkern::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using OwnWeights = std::unique_ptr<qkern_weights, void (*)(qkern_weights*)>;

constexpr size_t kRows = 32, kCols = 256;

// Each row is its own number, times `sign`.
OwnWeights counting(const char* format, float sign = 1) {
  std::vector<float> w;
  for (size_t row = 0; row < kRows; ++row) w.insert(w.end(), kCols, sign * static_cast<float>(row));
  qkern_weights* weights = nullptr;
  EXPECT_EQ(qkern_weights_from_f32(format, w.data(), w.size(), kRows, kCols, nullptr, &weights),
            QKERN_OK)
      << qkern_last_error();
  return {weights, qkern_weights_free};
}

std::vector<float> times_ones(const qkern_weights* weights,
                              const qkern_options* options = nullptr) {
  const std::vector a(kCols, 1.0f);
  std::vector out(qkern_weights_rows(weights), -1.0f);
  EXPECT_EQ(qkern_matmul(weights, a.data(), a.size(), 1, out.data(), out.size(), nullptr, options),
            QKERN_OK)
      << qkern_last_error();
  return out;
}

TEST(C, EveryFormatMultipliesAndGivesItsBytesBack) {
  size_t index = 0;
  for (; const char* format = qkern_format_name(index); ++index) {
    SCOPED_TRACE(format);
    const OwnWeights weights = counting(format);
    EXPECT_STREQ(qkern_weights_format(weights.get()), format);
    EXPECT_NEAR(times_ones(weights.get())[16], 16 * kCols, 0.1 * 16 * kCols);

    size_t size = 0;
    ASSERT_EQ(qkern_file_bytes(format, kRows, kCols, &size), QKERN_OK);
    std::vector<std::byte> file(size);
    ASSERT_EQ(qkern_weights_to_bytes(weights.get(), file.data(), size), QKERN_OK);
    qkern_weights* again = nullptr;
    ASSERT_EQ(qkern_weights_from_bytes(format, file.data(), size, kRows, kCols, nullptr, &again),
              QKERN_OK);
    EXPECT_EQ(times_ones(again), times_ones(weights.get()));
    qkern_weights_free(again);
  }
  EXPECT_EQ(index, 31u);
}

TEST(C, BorrowsMemoryAndSlices) {
  const std::vector file(kRows * kCols, 2.0f);
  size_t size = 0;
  ASSERT_EQ(qkern_packed_bytes("F32", kRows, kCols, &size), QKERN_OK);
  alignas(64) std::array<std::byte, 4 * kRows * kCols> memory;
  qkern_weights *packed = nullptr, *view = nullptr, *slice = nullptr;
  ASSERT_EQ(qkern_weights_pack_into("f32", file.data(), 4 * file.size(), kRows, kCols,
                                    memory.data(), size, nullptr, &packed),
            QKERN_OK);
  qkern_weights_free(packed);
  ASSERT_EQ(qkern_weights_view("f32", memory.data(), size, kRows, kCols, &view), QKERN_OK);
  ASSERT_EQ(qkern_weights_slice(view, 16, 3, &slice), QKERN_OK);
  EXPECT_THAT(times_ones(slice), ElementsAre(512, 512, 512));
  qkern_weights_free(slice);
  qkern_weights_free(view);
}

TEST(C, ScalesAccumulatesAndStrides) {
  const OwnWeights weights = counting("f16");
  std::vector a(2 * kCols + 1, 1.0f), out(2 * kRows + 2, 100.0f);
  a[kCols] = 1e9f;
  const std::vector bias(kRows, 3.0f);
  const float scale = 0.5f;
  qkern_product product{&scale, 1, bias.data(), kRows, kCols + 1, kRows + 2};
  ASSERT_EQ(
      qkern_matmul(weights.get(), a.data(), a.size(), 2, out.data(), out.size(), &product, nullptr),
      QKERN_OK);
  EXPECT_THAT(std::vector(&out[kRows], &out[kRows + 4]), ElementsAre(100, 100, 103, 231));

  const auto multiply = [&] {
    return qkern_matmul(weights.get(), a.data(), kCols, 1, out.data(), kRows, &product, nullptr);
  };
  product = {};
  product.bias = bias.data();
  EXPECT_EQ(multiply(), QKERN_INVALID_ARGUMENT);
  product.bias_count = kRows;
  ASSERT_EQ(multiply(), QKERN_OK);
  EXPECT_EQ(out[1], 259);
}

TEST(C, SharesMakeUpTheProduct) {
  const OwnWeights weights = counting("q8_0");
  const qkern_options whole{3, QKERN_ACTIVATIONS_INT8, 0, 0};
  const std::vector<float> expected = times_ones(weights.get(), &whole);
  std::vector<int> writers(kRows);
  for (int index = 0; index < 2; ++index) {
    const qkern_options share{0, QKERN_ACTIVATIONS_INT8, index, 2};
    const std::vector<float> out = times_ones(weights.get(), &share);
    for (size_t i = 0; i < kRows; ++i) writers[i] += out[i] == expected[i] ? 1 : 0;
  }
  EXPECT_THAT(writers, Each(1));
}

TEST(C, RoutesToExperts) {
  const OwnWeights up = counting("f16"), down = counting("f16", -1);
  qkern_weights* const matrices[] = {up.get(), down.get()};
  qkern_experts* experts = nullptr;
  ASSERT_EQ(qkern_experts_create(matrices, 2, &experts), QKERN_OK);
  const int32_t choices[] = {1, -1, 0};
  const qkern_routing routing{choices, 3, 3, 0, 0, 0};
  std::vector a(kCols, 1.0f), out(3 * kRows, 7.0f);
  ASSERT_EQ(
      qkern_matmul_experts(experts, &routing, a.data(), kCols, 1, out.data(), out.size(), nullptr),
      QKERN_OK);
  EXPECT_THAT(std::vector({out[1], out[kRows + 1], out[2 * kRows + 1]}), ElementsAre(-256, 0, 256));
  qkern_experts_free(experts);
}

TEST(C, Normalizes) {
  float x[] = {1, 3, 7, 5};
  const float gamma[] = {2, 2}, beta[] = {1, 1};
  ASSERT_EQ(qkern_layer_norm(x, 2, 2, gamma, beta, 0, x, nullptr), QKERN_OK);
  EXPECT_THAT(x, testing::Pointwise(FloatNear(1e-4f), {-1.0f, 3.0f, 3.0f, -1.0f}));
  ASSERT_EQ(qkern_rms_norm(x, 2, 2, gamma, 0, x, nullptr), QKERN_OK);
  EXPECT_NEAR(x[2], 2.68328, 1e-4);
}

TEST(C, NamesWhatIsWrongAndWritesNothing) {
  const auto refusal = [](qkern_status status) {
    return status == QKERN_INVALID_ARGUMENT ? qkern_last_error() : "another status";
  };
  const OwnWeights weights = counting("q4_0");
  std::vector a(kCols, 1.0f), out(kRows, 7.0f);
  const auto multiply = [&](const float* values, size_t count, qkern_options options) {
    return refusal(
        qkern_matmul(weights.get(), values, count, 1, out.data(), kRows, nullptr, &options));
  };
  EXPECT_THAT(multiply(a.data(), 255, {}), HasSubstr("255"));
  EXPECT_THAT(multiply(nullptr, kCols, {}), HasSubstr("a is NULL"));
  EXPECT_THAT(multiply(a.data(), kCols, {0, 9, 0, 0}), HasSubstr("activations"));
  EXPECT_THAT(multiply(a.data(), kCols, {0, 0, 2, 2}), HasSubstr("share"));
  EXPECT_THAT(
      refusal(qkern_rms_norm(a.data(), SIZE_MAX / 2 + 2, 2, a.data(), 0, out.data(), nullptr)),
      HasSubstr("overflows"));
  EXPECT_THAT(out, Each(7));
  size_t depth = 0;
  EXPECT_THAT(refusal(qkern_block_depth("q9", &depth)), HasSubstr("\"q9\""));
  std::thread([] { EXPECT_STREQ(qkern_last_error(), ""); }).join();
}

TEST(C, ReadsAFileWhoseWeightsOutliveIt) {
  std::string ones;
  for (size_t i = 0; i < 2 * kCols; ++i) ones += encode(1.0f);
  std::filesystem::path path = std::filesystem::temp_directory_path() / u8"\u00e9\u0416\u6a21-";
  path += std::to_string(std::random_device()());
  const std::u8string name = path.u8string();
  qkern_gguf* file = nullptr;
  EXPECT_EQ(qkern_gguf_open(reinterpret_cast<const char*>(name.c_str()), &file), QKERN_BAD_FILE);
  EXPECT_THAT(qkern_last_error(), HasSubstr(reinterpret_cast<const char*>(name.c_str())));
  std::ofstream(path, std::ios::binary) << GgufWriter()
                                               .value("layers", 3)
                                               .value("name", "tiny")
                                               .tensor("w", kF32, {kCols, 2}, ones)
                                               .bytes();
  ASSERT_EQ(qkern_gguf_open(reinterpret_cast<const char*>(name.c_str()), &file), QKERN_OK);

  const qkern_tensor* tensor = nullptr;
  ASSERT_EQ(qkern_gguf_tensor(file, "w", &tensor), QKERN_OK);
  EXPECT_EQ(tensor, qkern_gguf_tensor_at(file, 0));
  EXPECT_EQ(qkern_gguf_tensor_at(file, 1), nullptr);
  EXPECT_STREQ(tensor->name, "w");
  EXPECT_STREQ(tensor->format, "f32");
  EXPECT_EQ(qkern_gguf_tensor(file, "x", &tensor), QKERN_NOT_FOUND);
  int64_t layers = 0;
  EXPECT_EQ(qkern_gguf_integer(file, "layers", &layers), QKERN_OK);
  EXPECT_EQ(layers, 3);
  EXPECT_EQ(qkern_gguf_integer(file, "name", &layers), QKERN_BAD_FILE);
  const char* text = nullptr;
  size_t length = 0;
  ASSERT_EQ(qkern_gguf_text(file, "name", &text, &length), QKERN_OK);
  EXPECT_EQ(std::string(text, length), "tiny");

  qkern_weights* weights = nullptr;
  ASSERT_EQ(qkern_gguf_weights(file, "w", 0, nullptr, &weights), QKERN_OK);
  qkern_gguf_close(file);
  EXPECT_TRUE(std::filesystem::remove(path));
  EXPECT_THAT(times_ones(weights), ElementsAre(256, 256));
  qkern_weights_free(weights);
}

}  // namespace
}  // namespace qkern::test
