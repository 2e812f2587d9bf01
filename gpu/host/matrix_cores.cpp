// The matrix-core kernels and the emulator read the same documentation, and could share a mistake
// about the lane layout. So a device has to get one product of each type right before it is
// trusted.
#include <cstdio>
#include <vector>

#include <qkern/gpu/formats.hpp>
#include <qkern/gpu/memory.hpp>
#include <qkern/weights.hpp>

#include "host/per_device.hpp"
#include "kernels/problems.hpp"

namespace qkern::gpu {
namespace {

// More than one tile and one step each way, with tails.
constexpr std::size_t kM = 70;
constexpr std::size_t kN = 67;
constexpr std::size_t kK = 80;

// Integers this small multiply and add exactly in fp16 and f32, in any order.
struct Trial {
  Trial() {
    std::uint32_t state = 1;
    for (auto* matrix : {&a, &b}) {
      for (std::int8_t& value : *matrix) {
        state = state * 1664525 + 1013904223;
        value = static_cast<std::int8_t>(state >> 24);
      }
    }
    for (std::size_t i = 0; i < kM * kN; ++i) {
      for (std::size_t k = 0; k < kK; ++k) product[i] += a[i / kN * kK + k] * b[i % kN * kK + k];
    }
  }

  std::vector<std::int8_t> a = std::vector<std::int8_t>(kM * kK);
  std::vector<std::int8_t> b = std::vector<std::int8_t>(kN * kK);
  std::vector<std::int32_t> product = std::vector<std::int32_t>(kM * kN);
};

bool int8_is_right(const Trial& trial) {
  const DeviceBuffer a(trial.a);
  const DeviceBuffer b(trial.b);
  const DeviceBuffer scales(std::vector<float>(kN, 1));
  DeviceBuffer out(std::vector<std::int32_t>(kM * kN));
  const kernels::Int8Product problem{.a = {a.data(), kM, kK},
                                     .a_scale = 1,
                                     .b_scales = scales.data(),
                                     .bias = nullptr,
                                     .out = {out.data(), kM, kN}};
  kernels::run(problem, kernels::Matrix(b.data(), kN, kK), kernels::Cores::matrix, {});
  return out.to_host() == trial.product;
}

bool half_is_right(const Trial& trial) {
  std::vector<Half> host_a(kM * kK);
  std::vector<Half> host_b(kK * kN);
  for (std::size_t i = 0; i < kM * kK; ++i) host_a[i] = to_half(trial.a[i]);
  for (std::size_t i = 0; i < kK * kN; ++i) host_b[i] = to_half(trial.b[i % kN * kK + i / kN]);
  const DeviceBuffer a(host_a);
  const DeviceBuffer b(host_b);
  DeviceBuffer c(std::vector<float>(kM * kN));
  const kernels::HalfProduct problem{{a.data(), kM, kK}, {b.data(), kK, kN}, c.data()};
  kernels::run(problem, kernels::Cores::matrix, {});
  return c.to_host() == std::vector<float>(trial.product.begin(), trial.product.end());
}

// gpu::matmul's kernel in both widths, against its twin on the dot instruction, which has no
// lane layout to get wrong and rounds in the same way.
template <Format kFormat>
bool scaled_is_right(const Trial& trial) {
  constexpr std::size_t kRows = 64;
  constexpr std::size_t kOutputs = 128;
  constexpr std::size_t kDepth = 256;
  constexpr std::size_t kGroups = kDepth / qkern::detail::kGroupDepth;
  const auto repeated = [](const std::vector<std::int8_t>& values, std::size_t count) {
    std::vector<float> floats(count);
    for (std::size_t i = 0; i < count; ++i) floats[i] = values[i % values.size()];
    return floats;
  };
  const Weights weights(qkern::Weights::from_f32<kFormat>(repeated(trial.b, kOutputs * kDepth),
                                                          kOutputs, kDepth, {.threads = 1}));
  const DeviceBuffer a(repeated(trial.a, kRows * kDepth));
  DeviceBuffer<std::int8_t> values(kRows * kDepth);
  DeviceBuffer<kernels::GroupScale> scales(kRows * kGroups);
  const kernels::Matrix<const float> x(a.data(), kRows, kDepth);
  const kernels::QuantizedRows quantized{values.data(), scales.data(), kGroups};
  kernels::quantize_groups(x, quantized, {});

  const auto product_on = [&](kernels::Cores cores, kernels::TileWidth width) {
    DeviceBuffer out(std::vector<float>(kRows * kOutputs));
    const kernels::FloatProduct problem{
        .x = x, .scale = 1, .bias = nullptr, .y = {out.data(), kRows, kOutputs}};
    kernels::run(problem, quantized, kFormat, weights.panels(), cores, width, {});
    return out.to_host();
  };
  const std::vector<float> expected = product_on(kernels::Cores::vector, kernels::TileWidth::wide);
  return product_on(kernels::Cores::matrix, kernels::TileWidth::thin) == expected &&
         product_on(kernels::Cores::matrix, kernels::TileWidth::wide) == expected;
}

bool products_are_right() {
  const Trial trial;
  // A scale for each 32 weights, and for each 16, which can leave half an instruction empty.
  return int8_is_right(trial) && (!device_info().half_matrix_cores || half_is_right(trial)) &&
         scaled_is_right<Format::q8_0>(trial) && scaled_is_right<Format::q6_k>(trial);
}

bool instruction_is_compiled_in() {
  DeviceBuffer<int> compiled_in(1);
  kernels::report_matrix_instruction(compiled_in.data(), {});
  return compiled_in.to_host()[0] != 0;
}

bool matrix_cores_pass() {
  const DeviceInfo& device = device_info();
  if (!device.matrix_cores) return false;
  if (!instruction_is_compiled_in()) {
    std::fprintf(stderr,
                 "qkern::gpu: warning: the kernels were compiled for an older target than %s (%s), "
                 "and cannot use its matrix cores; add %s to QKERN_GPU_ARCHITECTURES\n",
                 device.name.c_str(), device.architecture.c_str(), device.architecture.c_str());
    return false;
  }
  if (products_are_right()) return true;
  std::fprintf(stderr,
               "qkern::gpu: warning: the matrix-core kernels failed their self-check on %s (%s); "
               "using the slower dot-product kernels\n",
               device.name.c_str(), device.architecture.c_str());
  return false;
}

}  // namespace

bool matrix_cores_in_use() {
  return once_per_device<matrix_cores_pass>();
}

}  // namespace qkern::gpu
