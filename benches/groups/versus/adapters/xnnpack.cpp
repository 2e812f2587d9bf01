// A current XNNPACK's fully connected node. With weights of int8 or int4 and a scale a row, or of
// int4 and a positive bf16 scale a block, the call quantizes the activations, a scale to a row.
// With bf16 weights it rounds them to bf16, and with f16 or f32 it takes them as they are.
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <optional>
#include <vector>

#include "groups/versus/adapters/adapter.hpp"
#include "groups/versus/adapters/xnnpack_qs8.hpp"

namespace qkern::bench::versus {
namespace {

constexpr std::size_t kBlockDepth = 32;
constexpr std::int32_t kNibbleZero = 8;

// As XNNPACK takes them: nibbles are offset by 8, and the first of a pair is the low one.
struct Filter {
  xnn_datatype type;
  std::vector<std::uint8_t> values{};
  std::vector<float> row_scales{};
  std::vector<std::uint16_t> block_scales{};
};

Filter from_rows(const qkern_problem& problem, xnn_datatype type) {
  Filter filter{type};
  const std::size_t row_bytes = problem.weight_bytes / problem.n;
  const auto* row = static_cast<const std::uint8_t*>(problem.weights);
  for (std::size_t j = 0; j < problem.n; ++j, row += row_bytes) {
    std::memcpy(&filter.row_scales.emplace_back(), row, sizeof(float));
    filter.values.insert(filter.values.end(), row + sizeof(float), row + row_bytes);
  }
  if (type == xnn_datatype_qcint4) {
    for (std::uint8_t& pair : filter.values) pair = std::rotl(pair, 4) ^ 0x88;
  }
  return filter;
}

std::uint16_t to_bf16(float value) {
  return static_cast<std::uint16_t>((std::bit_cast<std::uint32_t>(value) + 0x8000) >> 16);
}

Filter from_q4_0(const qkern_problem& problem) {
  constexpr std::size_t kHalf = kBlockDepth / 2;
  Filter filter{xnn_datatype_qbint4};
  const auto* block = static_cast<const std::uint8_t*>(problem.weights);
  for (const auto* end = block + problem.weight_bytes; block != end; block += 2 + kHalf) {
    filter.block_scales.push_back(to_bf16(half_at(block)));
    const auto nibble = [&](std::size_t i) { return block[2 + i % kHalf] >> 4 * (i / kHalf) & 15; };
    for (std::size_t i = 0; i < kBlockDepth; i += 2) {
      filter.values.push_back(static_cast<std::uint8_t>(nibble(i) | nibble(i + 1) << 4));
    }
  }
  return filter;
}

std::optional<xnn_datatype> float_type(std::string_view format) {
  if (format == "f32") return xnn_datatype_fp32;
  if (format == "f16") return xnn_datatype_fp16;
#if defined(QKERN_XNNPACK_MULTIPLIES_BF16)
  if (format == "bf16") return xnn_datatype_bf16;
#endif
  return std::nullopt;
}

Filter filter_of(const qkern_problem& problem) {
  const std::string_view format = problem.format;
  const auto* bytes = static_cast<const std::uint8_t*>(problem.weights);
  const std::optional<xnn_datatype> floats = float_type(format);
  Filter filter = floats                 ? Filter{*floats, {bytes, bytes + problem.weight_bytes}}
                  : format == "q4_0"     ? from_q4_0(problem)
                  : format == "row_int4" ? from_rows(problem, xnn_datatype_qcint4)
                                         : from_rows(problem, xnn_datatype_qcint8);
  filter.values.resize(filter.values.size() + XNN_EXTRA_BYTES);
  return filter;
}

std::uint32_t define_filter(xnn_subgraph_t graph, const Filter& filter,
                            const std::array<std::size_t, 2>& dims) {
  std::uint32_t id = 0;
  if (filter.type == xnn_datatype_qbint4) {
    check(xnn_define_blockwise_quantized_tensor_value(
              graph, filter.type, kNibbleZero, filter.block_scales.data(), 2, /*channel_dim=*/0,
              kBlockDepth, dims.data(), filter.values.data(), XNN_INVALID_VALUE_ID, 0, &id),
          "xnn_define_blockwise_quantized_tensor_value");
  } else if (filter.row_scales.empty()) {
    check(xnn_define_tensor_value(graph, filter.type, 2, dims.data(), filter.values.data(),
                                  XNN_INVALID_VALUE_ID, 0, &id),
          "xnn_define_tensor_value");
  } else {
    check(xnn_define_channelwise_quantized_tensor_value_v2(
              graph, filter.type, filter.type == xnn_datatype_qcint4 ? kNibbleZero : 0,
              filter.row_scales.data(), 2, /*channel_dim=*/0, dims.data(), filter.values.data(),
              XNN_INVALID_VALUE_ID, 0, &id),
          "xnn_define_channelwise_quantized_tensor_value_v2");
  }
  return id;
}

class DynamicProduct {
 public:
  static bool accepts(const qkern_problem& problem) {
    const std::string_view format = problem.format;
    return float_type(format) || format == "row_int8" ||
           (format == "row_int4" && problem.k % 2 == 0) ||
           (format == "q4_0" && problem.k % kBlockDepth == 0);
  }

  explicit DynamicProduct(const qkern_problem& problem) : filter_(filter_of(problem)) {
    pthreadpool_t pool = start_xnnpack(problem.threads);
    xnn_subgraph_t graph = nullptr;
    check(xnn_create_subgraph(2, 0, &graph), "xnn_create_subgraph");
    const Owned<xnn_subgraph, xnn_delete_subgraph> owner(graph);

    const std::array in{problem.m, problem.k};
    define_end(graph, in, kInput, XNN_VALUE_FLAG_EXTERNAL_INPUT);
    define_end(graph, {problem.m, problem.n}, kOutput, XNN_VALUE_FLAG_EXTERNAL_OUTPUT);
    constexpr float kUnbounded = std::numeric_limits<float>::infinity();
    check(xnn_define_fully_connected(graph, -kUnbounded, kUnbounded, define_input(graph, in),
                                     define_filter(graph, filter_, {problem.n, problem.k}),
                                     /*bias_id=*/XNN_INVALID_VALUE_ID, kOutput, 0),
          "xnn_define_fully_connected");

    xnn_runtime_t runtime = nullptr;
    check(xnn_create_runtime_v2(graph, pool, 0, &runtime), "xnn_create_runtime_v2");
    runtime_.reset(runtime);
    check(xnn_reshape_runtime(runtime), "xnn_reshape_runtime");
  }

  void run(const float* a, float* out) {
    if (a != ends_[kInput].data || out != ends_[kOutput].data) {
      ends_ = {{{kInput, const_cast<float*>(a)}, {kOutput, out}}};
      check(xnn_setup_runtime_v2(runtime_.get(), 2, ends_.data()), "xnn_setup_runtime_v2");
    }
    check(xnn_invoke_runtime(runtime_.get()), "xnn_invoke_runtime");
  }

 private:
  static constexpr std::uint32_t kInput = 0;
  static constexpr std::uint32_t kOutput = 1;

  static void define_end(xnn_subgraph_t graph, const std::array<std::size_t, 2>& dims,
                         std::uint32_t id, std::uint32_t flags) {
    check(
        xnn_define_tensor_value(graph, xnn_datatype_fp32, 2, dims.data(), nullptr, id, flags, &id),
        "xnn_define_tensor_value");
  }

  // The activations in the type that goes with the filter's.
  std::uint32_t define_input(xnn_subgraph_t graph, const std::array<std::size_t, 2>& dims) const {
    if (filter_.type == xnn_datatype_fp32 || filter_.type == xnn_datatype_fp16) return kInput;
    std::uint32_t id = 0;
    if (filter_.row_scales.empty() && filter_.block_scales.empty()) {
      check(xnn_define_tensor_value(graph, filter_.type, 2, dims.data(), nullptr,
                                    XNN_INVALID_VALUE_ID, 0, &id),
            "xnn_define_tensor_value");
    } else {
      check(xnn_define_dynamically_quantized_tensor_value(graph, xnn_datatype_qdint8, 2,
                                                          /*num_nonbatch_dims=*/1, dims.data(),
                                                          XNN_INVALID_VALUE_ID, 0, &id),
            "xnn_define_dynamically_quantized_tensor_value");
    }
    check(xnn_define_unary(graph, xnn_unary_convert, nullptr, kInput, id, 0), "xnn_define_unary");
    return id;
  }

  Filter filter_;  // A subgraph's static data must outlive its runtime.
  Owned<xnn_runtime, xnn_delete_runtime> runtime_;
  std::array<xnn_external_value, 2> ends_{};
};

}  // namespace
}  // namespace qkern::bench::versus

using namespace qkern::bench::versus;
using Exports = Kernels<DynamicProduct, Qs8Product>;

const qkern_kernel* qkern_kernels_v1(size_t* count) {
  return Exports::list({"xnnpack", "xnnpack_qs8"}, count);
}

// XNNPACK picks its instructions at run time, and cannot be asked which it was built with.
const qkern_about* qkern_about_v1() {
  return Exports::about(QKERN_XNNPACK_VERSION);
}
