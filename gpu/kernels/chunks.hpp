// 16-byte loads and stores that are safe at a matrix's edges and at any alignment.
#pragma once

#include "hip_device.hpp"
#include "kernels/problems.hpp"

namespace qkern::gpu::kernels {

template <class T, unsigned kCount>
struct alignas(sizeof(T) * kCount) Pack {
  __device__ T& operator[](unsigned i) { return items[i]; }
  __device__ const T& operator[](unsigned i) const { return items[i]; }

  T items[kCount];
};

// Values narrower than a register travel as words, so that the compiler does not unpack them.
using Chunk = Pack<std::uint32_t, 4>;
using Float4 = Pack<float, 4>;

template <class T>
__device__ __forceinline__ bool holds_chunk(const Matrix<T>& matrix, std::size_t col) {
  return matrix.aligned && col + kChunkBytes / sizeof(T) <= matrix.cols;
}

__device__ __forceinline__ std::uint32_t bits_of(std::int8_t value) {
  return static_cast<std::uint8_t>(value);
}

__device__ __forceinline__ std::uint32_t bits_of(Half value) {
  return value.bits;
}

// The 16 bytes from (row, col) on, with zeros for whatever lies outside the matrix. Here and below,
// col is a multiple of the number of values in a chunk.
template <class T>
__device__ __forceinline__ Chunk load_chunk(const Matrix<const T>& matrix, std::size_t row,
                                            std::size_t col) {
  constexpr unsigned kPerWord = 4 / sizeof(T);
  Chunk chunk{};
  if (row >= matrix.rows || col >= matrix.cols) return chunk;
  const T* source = matrix.data + row * matrix.cols + col;
  if (holds_chunk(matrix, col)) return *reinterpret_cast<const Chunk*>(source);
#pragma unroll
  for (unsigned i = 0; i < 4 * kPerWord; ++i) {
    if (col + i < matrix.cols) {
      chunk[i / kPerWord] |= bits_of(source[i]) << (i % kPerWord * (32 / kPerWord));
    }
  }
  return chunk;
}

__device__ __forceinline__ Float4 load_floats(const Matrix<const float>& matrix, std::size_t row,
                                              std::size_t col) {
  Float4 values{};
  if (row >= matrix.rows || col >= matrix.cols) return values;
  const float* source = matrix.data + row * matrix.cols + col;
  if (holds_chunk(matrix, col)) return *reinterpret_cast<const Float4*>(source);
#pragma unroll
  for (unsigned i = 0; i < 4; ++i) {
    if (col + i < matrix.cols) values[i] = source[i];
  }
  return values;
}

__device__ __forceinline__ void store_floats(const Matrix<float>& matrix, std::size_t row,
                                             std::size_t col, const Float4& values) {
  if (row >= matrix.rows || col >= matrix.cols) return;
  float* target = matrix.data + row * matrix.cols + col;
  if (holds_chunk(matrix, col)) {
    *reinterpret_cast<Float4*>(target) = values;
    return;
  }
#pragma unroll
  for (unsigned i = 0; i < 4; ++i) {
    if (col + i < matrix.cols) target[i] = values[i];
  }
}

}  // namespace qkern::gpu::kernels
