#include <qkern/gpu/quantized.hpp>

#include <cmath>
#include <vector>

#include "host/arguments.hpp"
#include "host/matrix_cores.hpp"

namespace qkern::gpu {
namespace {

using kernels::WeightFormat;

template <class Weights>
std::size_t row_bytes(const Weights& weights) {
  return weights.rows() == 0 ? 0 : weights.values().size() / weights.rows();
}

template <class Weights>
void check_against_weights(const Arguments& check, const Weights& weights, const char* scale_name,
                           float scale, const Extent& out) {
  check.scale(scale_name, scale, weights.largest_scale());
  check.on_current_device("the weights", weights.device());
  check.apart(out, {check.holds("the weights", weights.values(), weights.values().size()),
                    check.holds("the weights", weights.scales(), weights.scales().size())});
}

void queue_exact(const kernels::Int8Product& problem, Launch launch) {
  // A GEMV has no use for matrix cores, so it need not wait for their self-check.
  launch.matrix_cores = launch.matrix_cores && kernels::is_tiled(problem);
  kernels::run(problem, cores_for(launch), launch);
}

// What a product's function and arguments are called, for its messages.
struct Names {
  const char* function;
  const char* input = "a";
  const char* scale = "a_scale";
  const char* output = "out";
};

constexpr Names kGemvNames{"gpu::int4_gemv", "x", "x_scale", "y"};

template <class Weights>
void multiply(const Names& names, WeightFormat format, const Weights& weights,
              DeviceSpan<const float> a, float a_scale, std::size_t m, DeviceSpan<float> out,
              Launch launch) {
  const Arguments check(names.function);
  const Extent input = check.holds(names.input, a, m, weights.cols());
  const Extent output = check.holds(names.output, out, m, weights.rows());
  check.apart(output, {input});
  check_against_weights(check, weights, names.scale, a_scale, output);
  kernels::run(
      kernels::FloatProduct{.x = {a.data(), m, weights.cols()},
                            .scale = a_scale,
                            .bias = nullptr,
                            .y = {out.data(), m, weights.rows()}},
      kernels::QuantizedMatrix{.format = format,
                               .values = weights.values().data(),
                               .scales = weights.scales().data(),
                               .rows = weights.rows(),
                               .chunks_per_row = row_bytes(weights) / kernels::kChunkBytes},
      launch);
}

std::size_t packed_bytes(std::size_t count) {
  return count / 2 + count % 2;
}

void queue_quantization(const Arguments& check, DeviceSpan<const float> values,
                        DeviceSpan<std::uint8_t> packed, DeviceSpan<float> scale, Launch launch) {
  const Extent input = check.holds("values", values, values.size());
  const Extent output = check.holds("packed", packed, packed_bytes(values.size()));
  check.apart(output, {input});
  check.apart(check.holds("scale", scale, 1), {input, output});
  kernels::run(
      kernels::Quantization{{values.data(), 1, values.size()}, packed.data(), scale.data()},
      launch);
}

}  // namespace

void qgemm_i8(std::size_t m, std::size_t n, std::size_t k, DeviceSpan<const std::int8_t> a,
              float a_scale, DeviceSpan<const std::int8_t> b, DeviceSpan<const float> b_scales,
              DeviceSpan<const std::int32_t> bias, DeviceSpan<std::int32_t> out, Launch launch) {
  const Arguments check("gpu::qgemm_i8");
  const auto inputs = {check.holds("a", a, m, k), check.holds("b", b, n, k),
                       check.holds("b_scales", b_scales, n),
                       check.holds_or_is_empty("bias", bias, n)};
  check.apart(check.holds("out", out, m, n), inputs);
  check.finite("a_scale", a_scale);
  queue_exact({.a = {a.data(), m, k},
               .a_scale = a_scale,
               .b = {b.data(), n, k},
               .b_scales = b_scales.data(),
               .bias = data_or_null(bias),
               .out = out.data()},
              launch);
}

void qgemm_i8(const Int8Weights& weights, DeviceSpan<const std::int8_t> a, float a_scale,
              std::size_t m, DeviceSpan<const std::int32_t> bias, DeviceSpan<std::int32_t> out,
              Launch launch) {
  const Arguments check("gpu::qgemm_i8");
  const std::size_t n = weights.rows();
  const auto inputs = {check.holds("a", a, m, weights.cols()),
                       check.holds_or_is_empty("bias", bias, n)};
  const Extent output = check.holds("out", out, m, n);
  check.apart(output, inputs);
  check_against_weights(check, weights, "a_scale", a_scale, output);
  queue_exact(
      {.a = {a.data(), m, weights.cols()},
       .a_scale = a_scale,
       .b = {reinterpret_cast<const std::int8_t*>(weights.values().data()), n, row_bytes(weights)},
       .b_scales = reinterpret_cast<const float*>(weights.scales().data()),
       .bias = data_or_null(bias),
       .out = out.data()},
      launch);
}

void int8_gemm(const Int8Weights& weights, DeviceSpan<const float> a, float a_scale, std::size_t m,
               DeviceSpan<float> out, Launch launch) {
  multiply({"gpu::int8_gemm"}, WeightFormat::int8_row_scales, weights, a, a_scale, m, out, launch);
}

void int4_gemm(const Int4Weights& weights, DeviceSpan<const float> a, float a_scale, std::size_t m,
               DeviceSpan<float> out, Launch launch) {
  multiply({"gpu::int4_gemm"}, WeightFormat::int4_row_scales, weights, a, a_scale, m, out, launch);
}

void int4_gemm(const BlockInt4Weights& weights, DeviceSpan<const float> a, float a_scale,
               std::size_t m, DeviceSpan<float> out, Launch launch) {
  multiply({"gpu::int4_gemm"}, WeightFormat::int4_block_scales, weights, a, a_scale, m, out,
           launch);
}

void int4_gemv(const Int4Weights& weights, DeviceSpan<const float> x, float x_scale,
               DeviceSpan<float> y, Launch launch) {
  multiply(kGemvNames, WeightFormat::int4_row_scales, weights, x, x_scale, 1, y, launch);
}

void int4_gemv(const BlockInt4Weights& weights, DeviceSpan<const float> x, float x_scale,
               DeviceSpan<float> y, Launch launch) {
  multiply(kGemvNames, WeightFormat::int4_block_scales, weights, x, x_scale, 1, y, launch);
}

float quantize_f32_to_int4(DeviceSpan<const float> values, DeviceSpan<std::uint8_t> packed,
                           Launch launch) {
  const Arguments check("gpu::quantize_f32_to_int4");
  DeviceBuffer<float> cell(1);
  queue_quantization(check, values, packed, cell, launch);
  const float scale = cell.to_host(launch)[0];
  if (std::isnan(scale)) {
    std::vector<float> host(values.size());
    download(values, host, launch);
    check.all_finite("values", host);
  }
  return scale;
}

void quantize_f32_to_int4_async(DeviceSpan<const float> values, DeviceSpan<std::uint8_t> packed,
                                DeviceSpan<float> scale, Launch launch) {
  queue_quantization(Arguments("gpu::quantize_f32_to_int4_async"), values, packed, scale, launch);
}

void dequantize_int4_to_f32(DeviceSpan<const std::uint8_t> packed, float scale, std::size_t count,
                            DeviceSpan<float> out, Launch launch) {
  const Arguments check("gpu::dequantize_int4_to_f32");
  const Extent input = check.holds("packed", packed, packed_bytes(count));
  check.apart(check.holds("out", out, count), {input});
  check.finite("scale", scale);
  kernels::run(kernels::Dequantization{packed.data(), scale, {out.data(), 1, count}}, launch);
}

}  // namespace qkern::gpu
