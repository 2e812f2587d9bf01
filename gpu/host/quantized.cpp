#include <qkern/gpu/quantized.hpp>

#include <cmath>
#include <vector>

#include "host/arguments.hpp"
#include "host/matrix_cores.hpp"
#include "host/product.hpp"

namespace qkern::gpu {
namespace {

template <class B>
void queue_exact(const kernels::Int8Product& problem, const B& b, Launch launch) {
  // A GEMV has no use for matrix cores, so it need not wait for their self-check.
  launch.matrix_cores = launch.matrix_cores && kernels::is_tiled(problem);
  kernels::run(problem, b, cores_for(launch), launch);
}

constexpr ProductNames kGemvNames{"gpu::int4_gemv", "x", "x_scale", "y"};

void scaled_product(const ProductNames& names, const Weights& weights, DeviceSpan<const float> a,
                    float a_scale, std::size_t m, DeviceSpan<float> out, Launch launch) {
  multiply(names, weights, {a, 0}, m, out, {.scale = a_scale}, Activations::f32, launch);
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
               .b_scales = b_scales.data(),
               .bias = data_or_null(bias),
               .out = {out.data(), m, n}},
              kernels::Matrix(b.data(), n, k), launch);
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
  check.against(weights, "a_scale", a_scale, output);
  queue_exact({.a = {a.data(), m, weights.cols()},
               .a_scale = a_scale,
               .b_scales = weights.panels().scales,
               .bias = data_or_null(bias),
               .out = {out.data(), m, n}},
              weights.panels(), launch);
}

void int8_gemm(const Int8Weights& weights, DeviceSpan<const float> a, float a_scale, std::size_t m,
               DeviceSpan<float> out, Launch launch) {
  scaled_product({"gpu::int8_gemm"}, weights, a, a_scale, m, out, launch);
}

void int4_gemm(const Int4Weights& weights, DeviceSpan<const float> a, float a_scale, std::size_t m,
               DeviceSpan<float> out, Launch launch) {
  scaled_product({"gpu::int4_gemm"}, weights, a, a_scale, m, out, launch);
}

void int4_gemm(const BlockInt4Weights& weights, DeviceSpan<const float> a, float a_scale,
               std::size_t m, DeviceSpan<float> out, Launch launch) {
  scaled_product({"gpu::int4_gemm"}, weights, a, a_scale, m, out, launch);
}

void int4_gemv(const Int4Weights& weights, DeviceSpan<const float> x, float x_scale,
               DeviceSpan<float> y, Launch launch) {
  scaled_product(kGemvNames, weights, x, x_scale, 1, y, launch);
}

void int4_gemv(const BlockInt4Weights& weights, DeviceSpan<const float> x, float x_scale,
               DeviceSpan<float> y, Launch launch) {
  scaled_product(kGemvNames, weights, x, x_scale, 1, y, launch);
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
