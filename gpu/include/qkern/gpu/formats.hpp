// Weights in any of the CPU library's formats, and their products:
//
//   out[m, rows] (+)= scale * a[m, cols] * weights^T + bias
#pragma once

#include <cstddef>
#include <utility>

#include <qkern/format.hpp>
#include <qkern/gpu/arena.hpp>
#include <qkern/gpu/memory.hpp>
#include <qkern/options.hpp>

namespace qkern {
class QKERN_VERSIONED Weights;  // <qkern/weights.hpp>
}  // namespace qkern

namespace qkern::gpu {

// The current device's copy of a qkern::Weights. Movable, not copyable.
class Weights {
 public:
  // Given an arena, the weights live there, or std::bad_alloc is thrown if they do not fit.
  explicit Weights(const qkern::Weights& weights, WeightArena* arena = nullptr);

  // The weights moved from are left with no rows and no columns.
  Weights(Weights&& other) noexcept { *this = std::move(other); }
  Weights& operator=(Weights&& other) noexcept {
    format_ = other.format_;
    panels_ = std::exchange(other.panels_, {});
    storage_ = std::exchange(other.storage_, {});
    largest_row_scale_ = std::exchange(other.largest_row_scale_, 0.0F);
    return *this;
  }

  // The same as on the CPU.
  static std::size_t bytes_needed(Format format, std::size_t rows, std::size_t cols);

  Format format() const { return format_; }
  std::size_t rows() const { return panels_.rows; }
  std::size_t cols() const { return panels_.cols; }
  std::size_t memory_bytes() const { return storage_.bytes.size(); }
  int device() const { return storage_.device; }

  // For the library's own use. The pointers are device addresses.
  const qkern::detail::Panels& panels() const { return panels_; }
  float largest_row_scale() const { return largest_row_scale_; }

 private:
  Format format_ = Format::f32;
  qkern::detail::Panels panels_{};
  detail::WeightStorage storage_;
  float largest_row_scale_ = 0;
};

// qkern::Output, with the bias in device memory.
struct Output {
  DeviceSpan<const float> bias = {};  // one a weight row, or none
  float scale = 1;
  bool accumulate = false;  // add to what out holds
  std::size_t stride = 0;   // between rows of out; 0 means the weights' rows()
};

// Activations whose rows start `stride` values apart; 0 means the weights' cols().
struct Strided {
  Strided(DeviceSpan<const float> all_values, std::size_t row_stride)
      : values(all_values), stride(row_stride) {}

  DeviceSpan<const float> values;
  std::size_t stride;
};

// Quantized activations and partial sums go into memory that each stream keeps.
// It takes int8_row as int8, and bf16 as f32.
void matmul(const Weights& weights, Strided a, std::size_t m, DeviceSpan<float> out, Output = {},
            Activations = Activations::f32, Launch = {});

inline void matmul(const Weights& weights, DeviceSpan<const float> a, std::size_t m,
                   DeviceSpan<float> out, Output output = {},
                   Activations activations = Activations::f32, Launch launch = {}) {
  matmul(weights, Strided(a, 0), m, out, output, activations, launch);
}

}  // namespace qkern::gpu
