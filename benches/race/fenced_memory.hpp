#pragma once

#include <cstddef>
#include <span>

#include "workloads/matrix.hpp"

namespace qkern::bench::versus {

/// Whole pages between two that cannot be touched, so that a stray kernel crashes in its own call
/// and damages nothing else. They start as zeros.
class FencedMemory {
 public:
  /// Has room for 128 bytes more than asked for, which <qkern/plugin.h> lets a kernel read.
  explicit FencedMemory(std::size_t bytes);
  FencedMemory(const FencedMemory&) = delete;
  FencedMemory& operator=(const FencedMemory&) = delete;
  ~FencedMemory();

  void make_read_only() const;
  void make_writable() const;

  /// Up to the fence.
  template <class T>
  [[nodiscard]] std::span<T> all() const {
    return {reinterpret_cast<T*>(data_), size_ / sizeof(T)};
  }

 private:
  std::size_t size_;
  std::byte* data_;
};

/// Read-only copies of a matrix. A kernel may read its weights in place,
/// so each of its states gets its own.
class FencedWeights {
 public:
  explicit FencedWeights(const Matrix& matrix, std::size_t copies = 1);

  [[nodiscard]] const std::byte* copy(std::size_t index = 0) const {
    return &memory_.all<std::byte>()[index * stride_];
  }

 private:
  std::size_t stride_;
  FencedMemory memory_;
};

}  // namespace qkern::bench::versus
