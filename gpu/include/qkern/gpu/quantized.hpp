// The int8 and int4 kernels. Arguments mean what they do on the CPU, and bad ones throw
// std::invalid_argument before anything is queued. A call returns once its work is queued.
#pragma once

#include <cstddef>
#include <cstdint>

#include <qkern/gpu/memory.hpp>
#include <qkern/gpu/weights.hpp>

namespace qkern::gpu {

// out[m,n] from a[m,k] and b[n,k], bit-identical to qkern::qgemm_i8. An empty bias means none.
// The host cannot see b_scales, to refuse one: where a_scale * b_scales[j] is not finite, all of
// column j is INT32_MIN.
void qgemm_i8(std::size_t m, std::size_t n, std::size_t k, DeviceSpan<const std::int8_t> a,
              float a_scale, DeviceSpan<const std::int8_t> b, DeviceSpan<const float> b_scales,
              DeviceSpan<const std::int32_t> bias, DeviceSpan<std::int32_t> out, Launch = {});
void qgemm_i8(const Int8Weights& weights, DeviceSpan<const std::int8_t> a, float a_scale,
              std::size_t m, DeviceSpan<const std::int32_t> bias, DeviceSpan<std::int32_t> out,
              Launch = {});

// out[m,n] = a_scale * a[m,k] * W^T, with f32 activations.
void int8_gemm(const Int8Weights&, DeviceSpan<const float> a, float a_scale, std::size_t m,
               DeviceSpan<float> out, Launch = {});
void int4_gemm(const Int4Weights&, DeviceSpan<const float> a, float a_scale, std::size_t m,
               DeviceSpan<float> out, Launch = {});
void int4_gemm(const BlockInt4Weights&, DeviceSpan<const float> a, float a_scale, std::size_t m,
               DeviceSpan<float> out, Launch = {});
void int4_gemv(const Int4Weights&, DeviceSpan<const float> x, float x_scale, DeviceSpan<float> y,
               Launch = {});
void int4_gemv(const BlockInt4Weights&, DeviceSpan<const float> x, float x_scale,
               DeviceSpan<float> y, Launch = {});

// Bit-identical to the CPU's. Waits for the stream, to return the scale or refuse a value.
float quantize_f32_to_int4(DeviceSpan<const float> values, DeviceSpan<std::uint8_t> packed,
                           Launch = {});

// The same without waiting: the scale goes to scale[0]. If a value is not finite, the scale is NaN
// and `packed` is left alone.
void quantize_f32_to_int4_async(DeviceSpan<const float> values, DeviceSpan<std::uint8_t> packed,
                                DeviceSpan<float> scale, Launch = {});

void dequantize_int4_to_f32(DeviceSpan<const std::uint8_t> packed, float scale, std::size_t count,
                            DeviceSpan<float> out, Launch = {});

}  // namespace qkern::gpu
