// What the host API hands to the kernels: device pointers and sizes that have passed its checks.
// Each run() queues the kernels for one problem.
#pragma once

#include <cstddef>
#include <cstdint>

#include <qkern/base/layout.hpp>
#include <qkern/gpu/device.hpp>
#include <qkern/gpu/half.hpp>

namespace qkern {
enum class Format;
}  // namespace qkern

namespace qkern::gpu::kernels {

inline constexpr unsigned kChunkBytes = 16;  // the widest load

// A product of no more rows than this would leave most of a tile empty, and runs as a GEMV.
inline constexpr std::size_t kMaxGemvRows = 4;

// A row-major matrix.
template <class T>
struct Matrix {
  Matrix(T* first, std::size_t row_count, std::size_t col_count)
      : Matrix(first, row_count, col_count, col_count) {}

  Matrix(T* first, std::size_t row_count, std::size_t col_count, std::size_t row_stride)
      : data(first),
        rows(row_count),
        cols(col_count),
        stride(row_stride),
        aligned(reinterpret_cast<std::uintptr_t>(first) % kChunkBytes == 0 &&
                (row_count <= 1 || row_stride * sizeof(T) % kChunkBytes == 0)) {}

  T* data;
  std::size_t rows;
  std::size_t cols;
  std::size_t stride;
  bool aligned;  // every row starts where a 16-byte load may
};

enum class Cores { vector, matrix };

// Writes whether the code that the device runs has a matrix instruction. Code for an older target
// may not, though the device does.
void report_matrix_instruction(int* compiled_in, Launch launch);

struct Int8Product {
  Matrix<const std::int8_t> a;
  float a_scale;
  const float* b_scales;
  const std::int32_t* bias;  // or null
  Matrix<std::int32_t> out;
};
// b is a plain matrix, or row_int8's panels.
void run(const Int8Product& problem, Matrix<const std::int8_t> b, Cores cores, Launch launch);
void run(const Int8Product& problem, const qkern::detail::Panels& b, Cores cores, Launch launch);

// Whether the product is one for the tiled kernels, the only ones that can use matrix cores.
bool is_tiled(const Int8Product& problem);

struct HalfProduct {
  Matrix<const Half> a;
  Matrix<const Half> b;
  float* c;
};
void run(const HalfProduct& problem, Cores cores, Launch launch);

// y (+)= scale * x * W^T + bias, for a W that is passed beside it.
struct FloatProduct {
  Matrix<const float> x;
  float scale;
  const float* bias;  // or null
  Matrix<float> y;
  const float* row_scales = nullptr;  // of W, if it has them
  bool accumulate = false;
};
void run_blocked(const FloatProduct& problem, Matrix<const float> w, Launch launch);
void run_small(const FloatProduct& problem, Matrix<const float> w_transposed, Launch launch);

// What goes with 32 quantized activations.
struct alignas(8) GroupScale {
  float scale;               // NaN if one of them is not finite
  std::int16_t first_total;  // of the first 16
  std::int16_t second_total;
};

// Rows of int8 activations, padded with zeros to whole groups.
struct QuantizedRows {
  std::int8_t* values;
  GroupScale* scales;
  std::size_t groups;  // in a row
};
void quantize_groups(Matrix<const float> x, QuantizedRows to, Launch launch);

// Thin tiles are for a product whose wide ones would leave the device half idle.
enum class TileWidth { thin, wide };
TileWidth tile_width_for(const FloatProduct& problem);

// W in the CPU's panels. The second takes `x` in place of problem.x, and no float format.
void run(const FloatProduct& problem, Format format, const qkern::detail::Panels& w, Launch launch);
void run(const FloatProduct& problem, const QuantizedRows& x, Format format,
         const qkern::detail::Panels& w, Cores cores, TileWidth width, Launch launch);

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
