// Products of unquantized matrices: f32 in two tilings, and fp16.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include <qkern/gpu/half.hpp>
#include <qkern/gpu/memory.hpp>

namespace qkern::gpu {

// y[n,m] = x[n,k] * w[m,k]^T + bias[m]; an empty bias means none. Tiles are 128 outputs by 32 rows
// of x, and w is row-major.
void matmul_blocked(std::size_t n, std::size_t m, std::size_t k, DeviceSpan<const float> x,
                    DeviceSpan<const float> w, DeviceSpan<const float> bias, DeviceSpan<float> y,
                    Launch = {});

// The same product in tiles of 32 by 32, which keep more of the device busy when m is small.
// w is column-major: element (row, col) is w[col * m + row].
void matmul_small(std::size_t n, std::size_t m, std::size_t k, DeviceSpan<const float> x,
                  DeviceSpan<const float> w, DeviceSpan<const float> bias, DeviceSpan<float> y,
                  Launch = {});

enum class Tiling { small, blocked };

constexpr std::string_view tiling_name(Tiling tiling) {
  return tiling == Tiling::blocked ? "blocked" : "small";
}

struct TilingSelector {
  // The crossover of one Radeon, not tuned for these kernels: the gpu/matmul rows show yours.
  std::size_t blocked_from = 1536;

  constexpr Tiling pick(std::size_t m) const {
    return m >= blocked_from ? Tiling::blocked : Tiling::small;
  }
};

// An f32 matrix, uploaded once in the order that the tiling picked for it reads.
class MatmulWeights {
 public:
  // w[m,k] is row-major.
  MatmulWeights(std::span<const float> w, std::size_t m, std::size_t k, TilingSelector = {});

  std::size_t rows() const { return rows_; }
  std::size_t cols() const { return cols_; }
  Tiling tiling() const { return tiling_; }
  int device() const { return device_; }
  DeviceSpan<const float> values() const { return values_; }

 private:
  std::size_t rows_;
  std::size_t cols_;
  Tiling tiling_;
  int device_ = 0;
  DeviceBuffer<float> values_;
};

// matmul_blocked or matmul_small, as the weights were laid out.
void matmul(const MatmulWeights& w, DeviceSpan<const float> x, std::size_t n,
            DeviceSpan<const float> bias, DeviceSpan<float> y, Launch = {});

// c[m,n] = a[m,k] * b[k,n], all row-major, accumulated in f32.
void gemm_f16(std::size_t m, std::size_t n, std::size_t k, DeviceSpan<const Half> a,
              DeviceSpan<const Half> b, DeviceSpan<float> c, Launch = {});

// The oracle for gemm_f16: plain loops on the host, accumulated in double.
void gemm_f16_reference(std::size_t m, std::size_t n, std::size_t k, std::span<const Half> a,
                        std::span<const Half> b, std::span<float> c);

}  // namespace qkern::gpu
