// gpu::matmul, for the functions that are other names of it.
#pragma once

#include <qkern/gpu/formats.hpp>

namespace qkern::gpu {

// What a product's function and arguments are called, for its messages.
struct ProductNames {
  const char* function;
  const char* input = "a";
  const char* scale = "a_scale";
  const char* output = "out";
};

void multiply(const ProductNames& names, const Weights& weights, Strided a, std::size_t m,
              DeviceSpan<float> out, const Output& output, Activations activations, Launch launch);

}  // namespace qkern::gpu
