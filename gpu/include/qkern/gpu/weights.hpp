// Quantized weights, uploaded once in the layout that the device kernels read.
#pragma once

#include <cstddef>
#include <utility>

#include <qkern/base/config.hpp>
#include <qkern/gpu/arena.hpp>
#include <qkern/gpu/memory.hpp>

namespace qkern {
class QKERN_VERSIONED Int8Weights;       // <qkern/int8.hpp>
class QKERN_VERSIONED Int4Weights;       // <qkern/int4.hpp>
class QKERN_VERSIONED BlockInt4Weights;  // <qkern/int4.hpp>
}  // namespace qkern

namespace qkern::gpu {

// The device's copy of one of the library's weight classes. Movable, not copyable.
template <class HostWeights>
class DeviceWeights {
 public:
  // Given an arena, the weights live there, or std::bad_alloc is thrown if they do not fit.
  explicit DeviceWeights(const HostWeights& weights, WeightArena* arena = nullptr);

  // The weights moved from are left with no rows and no columns.
  DeviceWeights(DeviceWeights&& other) noexcept { *this = std::move(other); }
  DeviceWeights& operator=(DeviceWeights&& other) noexcept {
    rows_ = std::exchange(other.rows_, 0);
    cols_ = std::exchange(other.cols_, 0);
    storage_ = std::exchange(other.storage_, {});
    values_ = std::exchange(other.values_, {});
    scales_ = std::exchange(other.scales_, {});
    largest_scale_ = std::exchange(other.largest_scale_, 0.0F);
    return *this;
  }

  // Device memory for weights of this shape, with scales and padding.
  static std::size_t bytes_needed(std::size_t rows, std::size_t cols);

  std::size_t rows() const { return rows_; }
  std::size_t cols() const { return cols_; }
  std::size_t memory_bytes() const { return bytes_needed(rows_, cols_); }
  int device() const { return storage_.device; }

  // Device memory. Each row of values is padded with zeros to a whole number of 16-byte loads.
  DeviceSpan<const std::byte> values() const { return values_; }
  DeviceSpan<const std::byte> scales() const { return scales_; }

  // The magnitude of the largest scale, kept so that checking a call needs no download.
  float largest_scale() const { return largest_scale_; }

 private:
  std::size_t rows_ = 0;
  std::size_t cols_ = 0;
  detail::WeightStorage storage_;
  DeviceSpan<const std::byte> values_;
  DeviceSpan<const std::byte> scales_;
  float largest_scale_ = 0;
};

using Int8Weights = DeviceWeights<qkern::Int8Weights>;
using Int4Weights = DeviceWeights<qkern::Int4Weights>;
using BlockInt4Weights = DeviceWeights<qkern::BlockInt4Weights>;

}  // namespace qkern::gpu
