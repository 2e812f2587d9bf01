// What the host API hands to the kernels: device pointers and sizes that have passed its checks.
// Each run() queues the kernels for one problem.
#pragma once

#include <cstddef>
#include <cstdint>

#include <qkern/gpu/device.hpp>
#include <qkern/gpu/half.hpp>

namespace qkern::gpu::kernels {

inline constexpr unsigned kChunkBytes = 16;  // the widest load
inline constexpr unsigned kInt4PerChunk = 2 * kChunkBytes;

// A row-major matrix.
template <class T>
struct Matrix {
  Matrix(T* first, std::size_t row_count, std::size_t col_count)
      : data(first),
        rows(row_count),
        cols(col_count),
        aligned(reinterpret_cast<std::uintptr_t>(first) % kChunkBytes == 0 &&
                (row_count <= 1 || col_count * sizeof(T) % kChunkBytes == 0)) {}

  T* data;
  std::size_t rows;
  std::size_t cols;
  bool aligned;  // every row starts where a 16-byte load may
};

enum class Cores { vector, matrix };

struct Int8Product {
  Matrix<const std::int8_t> a;
  float a_scale;
  Matrix<const std::int8_t> b;  // may have more columns than a, as padding
  const float* b_scales;
  const std::int32_t* bias;  // or null
  std::int32_t* out;
};
void run(const Int8Product& problem, Cores cores, Launch launch);

// Whether the product is one for the tiled kernels, the only ones that can use matrix cores.
bool is_tiled(const Int8Product& problem);

struct HalfProduct {
  Matrix<const Half> a;
  Matrix<const Half> b;
  float* c;
};
void run(const HalfProduct& problem, Cores cores, Launch launch);

// y = scale * x * W^T + bias, for a W that is passed beside it.
struct FloatProduct {
  Matrix<const float> x;
  float scale;
  const float* bias;  // or null
  Matrix<float> y;
};
void run_blocked(const FloatProduct& problem, Matrix<const float> w, Launch launch);
void run_small(const FloatProduct& problem, Matrix<const float> w_transposed, Launch launch);

// Both int4 formats keep Q4_0's nibbles: byte j of a chunk holds value j, plus 8, in its low nibble
// and value j + 16 in its high one.
enum class WeightFormat { int8_row_scales, int4_row_scales, int4_block_scales };

struct QuantizedMatrix {
  WeightFormat format;
  const void* values;
  const void* scales;  // a float for each row, or a Half for each chunk
  std::size_t rows;
  std::size_t chunks_per_row;
};
void run(const FloatProduct& problem, const QuantizedMatrix& w, Launch launch);

struct Quantization {
  Matrix<const float> values;  // one row
  std::uint8_t* packed;
  float* scale;
};
void run(const Quantization& problem, Launch launch);

struct Dequantization {
  const std::uint8_t* packed;
  float scale;
  Matrix<float> out;  // one row
};
void run(const Dequantization& problem, Launch launch);

struct Norm {
  Matrix<const float> x;
  Matrix<const float> gamma;  // one row
  Matrix<const float> beta;   // one row for layer norm, none for RMS norm
  float eps;
  Matrix<float> out;
};
void run(const Norm& problem, Launch launch);

}  // namespace qkern::gpu::kernels
