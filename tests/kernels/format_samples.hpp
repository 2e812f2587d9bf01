// Matrices in every format, and products with them, for the tests that follow the list of formats.
#pragma once

#include <ostream>
#include <vector>

#include <qkern/qkern.hpp>

#include "kernels/suite.hpp"

namespace qkern {

inline std::ostream& operator<<(std::ostream& stream, Format format) {
  return stream << format_name(format);
}

namespace test {

inline constexpr Activations kBothActivations[] = {Activations::f32, Activations::int8};

bool has_row_scales(Format format);

// Random bits whose largest weight is between 0.1 and 100.
std::vector<std::byte> moderate_block(Format format, Random& random);

// The first number of columns from `cols` up that `format` accepts.
size_t cols_for(Format format, size_t cols);

// The file's bytes for a matrix of random bits, so that every code and sub-scale occurs. Scales are
// drawn again until the weights are of moderate size.
std::vector<std::byte> random_bytes(Format format, size_t rows, size_t cols, Random& random);
Weights random_weights(Format format, size_t rows, size_t cols, Random& random);

std::vector<float> dequantized(const Weights& weights);
std::vector<std::byte> bytes_of(const Weights& weights);
std::vector<float> multiply(const Weights& weights, span<const float> a, size_t m, Options options);

}  // namespace test
}  // namespace qkern
