// Tensors in the back end's buffer, and single operations on them.
#include <gmock/gmock.h>

#include <algorithm>
#include <functional>

#include <qkern/qkern.hpp>

#include "ggml-cpp.h"
#include "ggml-cpu.h"
#include "ggml/weights.hpp"
#include "support/assertions.hpp"

namespace qkern::test {
namespace {

ggml_backend_buffer_type_t qkern_buffers() {
  ggml_backend_device* const cpu = ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU);
  void* const list = ggml_backend_reg_get_proc_address(ggml_backend_dev_backend_reg(cpu),
                                                       "ggml_backend_dev_get_extra_bufts");
  return *reinterpret_cast<ggml_backend_dev_get_extra_bufts_t>(list)(cpu);
}

constexpr std::int64_t kCols = 512, kRows = 37, kTokens = 9;

// Weights that are not yet written, in a buffer of their own.
struct Held {
  Held(ggml_backend_buffer_type_t buffers, ggml_type type, std::int64_t matrices = 1)
      : weights(ggml_new_tensor_3d(owner.get(), type, kCols, kRows, matrices)),
        memory(ggml_backend_alloc_ctx_tensors_from_buft(owner.get(), buffers)) {}

  void write(std::span<const std::byte> bytes, std::size_t offset = 0) const {
    ggml_backend_tensor_set(weights, bytes.data(), offset, bytes.size());
  }

  [[nodiscard]] std::vector<std::byte> read(std::size_t offset, std::size_t size) const {
    std::vector<std::byte> bytes(size);
    ggml_backend_tensor_get(weights, bytes.data(), offset, size);
    return bytes;
  }

  using Build = std::function<ggml_tensor*(ggml_context*, ggml_tensor* weights, ggml_tensor* a,
                                           ggml_tensor* ids)>;

  // `a` is [kTokens, kCols]. Three threads share the work.
  [[nodiscard]] std::vector<float> run(std::span<const float> a, std::span<const std::int32_t> ids,
                                       const Build& build) const {
    const ggml_context_ptr context(ggml_init({1 << 20, nullptr, true}));
    ggml_tensor* const rows = ggml_new_tensor_2d(context.get(), GGML_TYPE_F32, kCols, kTokens);
    ggml_tensor* const indices = ggml_new_tensor_1d(context.get(), GGML_TYPE_I32, std::ssize(ids));
    ggml_tensor* const out = build(context.get(), weights, rows, indices);
    const ggml_backend_ptr cpu(ggml_backend_cpu_init());
    const ggml_backend_buffer_ptr buffer(ggml_backend_alloc_ctx_tensors(context.get(), cpu.get()));
    ggml_backend_tensor_set(rows, a.data(), 0, a.size_bytes());
    ggml_backend_tensor_set(indices, ids.data(), 0, ids.size_bytes());
    ggml_cgraph* const graph = ggml_new_graph(context.get());
    ggml_build_forward_expand(graph, out);
    EXPECT_TRUE(ggml_backend_supports_op(cpu.get(), out));
    ggml_backend_cpu_set_n_threads(cpu.get(), 3);
    EXPECT_EQ(ggml_backend_graph_compute(cpu.get(), graph), GGML_STATUS_SUCCESS);
    const float* const values = ggml_get_data_f32(out);
    return {values, values + ggml_nelements(out)};
  }

  [[nodiscard]] std::vector<float> times(std::span<const float> a) const {
    return run(a, {}, [](ggml_context* context, ggml_tensor* w, ggml_tensor* rows, ggml_tensor*) {
      return ggml_mul_mat(context, w, rows);
    });
  }

  const ggml_context_ptr owner{ggml_init({ggml_tensor_overhead(), nullptr, true})};
  ggml_tensor* const weights;
  const ggml_backend_buffer_ptr memory;
};

std::vector<float> by_qkern(Format format, std::span<const std::byte> file, std::size_t rows,
                            std::span<const float> a) {
  std::vector<float> out(a.size() / kCols * rows);
  matmul(Weights::from_bytes(format, file, rows, kCols), a, a.size() / kCols, out, {},
         {1, Activations::int8});
  return out;
}

class Graph : public testing::Test {
 protected:
  Random random_{1};
  const std::vector<float> a_ = random_.gaussians(kTokens * kCols);
};

TEST_F(Graph, EachTypeHasQkernsProductsAndGgmlsRows) {
  int types = 0;
  for (std::uint32_t number = 0; number < GGML_TYPE_COUNT; ++number) {
    const std::optional<Format> format = format_of_gguf_type(number);
    if (!format || (is_float(*format) && *format != Format::f8_e4m3)) continue;
    const auto type = static_cast<ggml_type>(number);
    const Held ours(qkern_buffers(), type), stock(ggml_backend_cpu_buffer_type(), type);
    const std::vector<std::byte> file = random_weights(*ours.weights, random_);
    ours.write(file);
    stock.write(file);
    EXPECT_TRUE(same_bits(ours.times(a_), by_qkern(*format, file, kRows, a_)))
        << ggml_type_name(type);
    const std::int32_t ids[] = {36, 0, 17, 17};
    const auto get_rows = [](ggml_context* context, ggml_tensor* w, ggml_tensor*,
                             ggml_tensor* rows) { return ggml_get_rows(context, w, rows); };
    EXPECT_THAT(ours.run(a_, ids, get_rows),
                testing::Pointwise(testing::FloatEq(), stock.run(a_, ids, get_rows)))
        << ggml_type_name(type);
    ++types;
  }
  EXPECT_EQ(types, 26);
}

TEST_F(Graph, ATensorIsWrittenAndReadAtAnyOffset) {
  const Held held(qkern_buffers(), GGML_TYPE_Q4_K, 3);
  std::vector<std::byte> file = random_weights(*held.weights, random_);
  for (std::size_t end = file.size(); end > 0;) {
    const std::size_t start = end - std::min<std::size_t>(end, 1001);
    held.write(std::span(file).subspan(start, end - start), start);
    end = start;
  }
  file[5000] ^= std::byte{1};
  held.write({&file[5000], 1}, 5000);
  for (int trial = 0; trial < 200; ++trial) {
    const auto offset = random_.integer<std::size_t>(0, file.size() - 1);
    const auto size = random_.integer<std::size_t>(1, file.size() - offset);
    ASSERT_TRUE(std::ranges::equal(held.read(offset, size), std::span(file).subspan(offset, size)));
  }

  // It is packed all the same, and a view of its rows is a slice.
  const std::size_t offset = held.weights->nb[2] + 16 * held.weights->nb[1];
  const auto by_view = [&](ggml_context* context, ggml_tensor* w, ggml_tensor* rows, ggml_tensor*) {
    return ggml_mul_mat(context, ggml_view_2d(context, w, kCols, 20, w->nb[1], offset), rows);
  };
  EXPECT_TRUE(same_bits(held.run(a_, {}, by_view),
                        by_qkern(Format::q4_k, std::span(file).subspan(offset), 20, a_)));
}

TEST_F(Graph, AnExpertOfMinusOneGivesZeros) {
  const Held held(qkern_buffers(), GGML_TYPE_Q5_0, 3);
  const std::vector<std::byte> file = random_weights(*held.weights, random_);
  held.write(file);
  std::vector<std::int32_t> ids(2 * kTokens);
  std::vector<float> expected;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    ids[i] = static_cast<std::int32_t>(i % 4) - 1;
    std::vector<float> row(kRows, 0.0F);
    if (ids[i] >= 0) {
      row = by_qkern(Format::q5_0, std::span(file).subspan((i % 4 - 1) * held.weights->nb[2]),
                     kRows, std::span(a_).subspan(i / 2 * kCols, kCols));
    }
    expected.insert(expected.end(), row.begin(), row.end());
  }
  const auto routed = [](ggml_context* context, ggml_tensor* w, ggml_tensor* rows,
                         ggml_tensor* choices) {
    return ggml_mul_mat_id(context, w, ggml_reshape_3d(context, rows, kCols, 1, kTokens),
                           ggml_reshape_2d(context, choices, 2, kTokens));
  };
  EXPECT_TRUE(same_bits(held.run(a_, ids, routed), expected));
}

TEST_F(Graph, OperationsThatQkernLacksGiveGgmlsResult) {
  const Held ours(qkern_buffers(), GGML_TYPE_Q8_0),
      stock(ggml_backend_cpu_buffer_type(), GGML_TYPE_Q8_0);
  const std::vector<std::byte> file = random_weights(*ours.weights, random_);
  ours.write(file);
  stock.write(file);
  const Held::Build graphs[] = {
      [](ggml_context* context, ggml_tensor* w, ggml_tensor* rows, ggml_tensor*) {
        return ggml_mul_mat(context, ggml_view_2d(context, w, kCols, 20, w->nb[1], 8 * w->nb[1]),
                            rows);
      },
      [](ggml_context* context, ggml_tensor* w, ggml_tensor*, ggml_tensor*) {
        return ggml_cast(context, w, GGML_TYPE_F32);
      },
      [](ggml_context* context, ggml_tensor* w, ggml_tensor*, ggml_tensor* ids) {
        return ggml_get_rows(context, ggml_reshape_2d(context, w, kCols / 2, 2 * kRows), ids);
      },
      [](ggml_context* context, ggml_tensor* w, ggml_tensor* rows, ggml_tensor*) {
        ggml_tensor* const part = ggml_view_2d(context, w, kCols, kTokens, w->nb[1], 3 * w->nb[1]);
        return ggml_cast(context, ggml_cpy(context, rows, part), GGML_TYPE_F32);
      }};
  const std::int32_t ids[] = {70, 1};
  for (const Held::Build& build : graphs) {
    EXPECT_TRUE(same_bits(ours.run(a_, ids, build), stock.run(a_, ids, build)));
  }
  EXPECT_NE(ours.read(0, file.size()), file);
  EXPECT_EQ(ours.read(0, file.size()), stock.read(0, file.size()));
}

TEST_F(Graph, OnlyAnOfferOfOtherEmbeddingsIsRefused) {
  const ggml_context_ptr context(ggml_init({1 << 16, nullptr, true}));
  ggml_tensor* const table = ggml_new_tensor_2d(context.get(), GGML_TYPE_Q8_0, kCols, kRows);
  const ggml_backend_buffer_ptr empty(ggml_backend_buft_alloc_buffer(qkern_buffers(), 0));
  ggml_set_name(table, "output.weight")->buffer = empty.get();
  const ggml_tensor* const op =
      ggml_get_rows(context.get(), table, ggml_new_tensor_1d(context.get(), GGML_TYPE_I32, 2));
  ggml_backend_device* const cpu = ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU);
  EXPECT_FALSE(ggml_backend_dev_supports_op(cpu, op));
  // As when llama.cpp sizes the graph of a model that it has not read.
  ggml_backend_buffer_set_usage(empty.get(), GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
  EXPECT_TRUE(ggml_backend_dev_supports_op(cpu, op));
}

TEST_F(Graph, WeightsThatQkernRefusesAreLeftToGgml) {
  const Held ours(qkern_buffers(), GGML_TYPE_Q8_0),
      stock(ggml_backend_cpu_buffer_type(), GGML_TYPE_Q8_0);
  std::vector<std::byte> file = random_weights(*ours.weights, random_);
  file[1] = std::byte{0x7e};  // the first scale is NaN
  testing::internal::CaptureStderr();
  ours.write(file);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("not finite in block 0"));
  stock.write(file);
  EXPECT_THAT(ours.times(a_), testing::Pointwise(testing::NanSensitiveFloatEq(), stock.times(a_)));
}

}  // namespace
}  // namespace qkern::test
