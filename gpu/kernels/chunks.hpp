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

__device__ __forceinline__ std::uint32_t bits_of(float value) {
  return __float_as_uint(value);
}

// Puts up to `count` values into a chunk of zeros, with one load each. Loads past the count repeat
// the last one, which is cheaper than a branch around each.
template <class T>
__device__ __forceinline__ void gather(const T* source, std::size_t count, Chunk& chunk) {
  constexpr unsigned kPerWord = 4 / sizeof(T);
  const auto last = static_cast<unsigned>(count < 4 * kPerWord ? count : 4 * kPerWord) - 1;
#pragma unroll 1  // the addresses of 16 loads in flight would cost the fast path its registers
  for (unsigned place = 0; place < kPerWord; ++place) {
#pragma unroll
    for (unsigned word = 0; word < 4; ++word) {
      const unsigned i = word * kPerWord + place;
      const std::uint32_t bits = bits_of(source[i < last ? i : last]);
      chunk[word] |= (i <= last ? bits : 0) << (place * (32 / kPerWord));
    }
  }
}

// The 16 bytes from (row, col) on, with zeros for whatever lies outside the matrix. Here and below,
// col is a multiple of the number of values in a chunk.
template <class T>
__device__ __forceinline__ Chunk load_chunk(const Matrix<const T>& matrix, std::size_t row,
                                            std::size_t col) {
  // With early returns instead, hipcc keeps the chunk in scratch memory.
  Chunk chunk{};
  if (row < matrix.rows && col < matrix.cols) {
    const T* source = matrix.data + row * matrix.stride + col;
    if (holds_chunk(matrix, col)) {
      chunk = *reinterpret_cast<const Chunk*>(source);
    } else {
      gather(source, matrix.cols - col, chunk);
    }
  }
  return chunk;
}

__device__ __forceinline__ Float4 load_floats(const Matrix<const float>& matrix, std::size_t row,
                                              std::size_t col) {
  const Chunk chunk = load_chunk(matrix, row, col);
  return {__uint_as_float(chunk[0]), __uint_as_float(chunk[1]), __uint_as_float(chunk[2]),
          __uint_as_float(chunk[3])};
}

__device__ __forceinline__ void store_floats(const Matrix<float>& matrix, std::size_t row,
                                             std::size_t col, const Float4& values) {
  if (row >= matrix.rows || col >= matrix.cols) return;
  float* target = matrix.data + row * matrix.stride + col;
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
