// A quantized tensor in one of this library's buffers.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <qkern/weights.hpp>

#include "ggml.h"

namespace qkern::adapter {

/// Set if the tensor is no view, and qkern has its type. Floats stay with ggml.
std::optional<Format> format_of(const ggml_tensor& tensor) noexcept;  // NOLINT(*-exception-escape)

/// Its memory holds the file's bytes, which ggml's own kernels can read, until all have been
/// written and qkern has accepted them. It is then packed. Offsets are always into the file's
/// bytes.
class StoredTensor {
 public:
  /// Each takes a tensor that has a format_of.
  static std::size_t bytes_needed(const ggml_tensor& tensor);
  explicit StoredTensor(const ggml_tensor& tensor);

  /// Empty unless it is packed.
  [[nodiscard]] std::span<const Weights> matrices() const noexcept { return matrices_; }

  void write(std::size_t offset, std::span<const std::byte> bytes);
  void read(std::size_t offset, std::span<std::byte> bytes) const;

  /// For when its memory has been overwritten.
  void forget() noexcept {
    matrices_.clear();
    written_ = 0;
  }

 private:
  void pack(std::span<const std::byte> file);

  std::string name_;
  Format format_;
  std::size_t rows_;
  std::size_t cols_;
  std::size_t row_bytes_;
  std::size_t file_bytes_;
  std::size_t written_ = 0;
  std::byte* memory_;
  std::vector<Weights> matrices_;
};

/// The tensor whose memory this one is, or is a view of.
inline const ggml_tensor& root_of(const ggml_tensor& tensor) noexcept {
  return tensor.view_src != nullptr ? *tensor.view_src : tensor;
}

/// For a tensor in one of this library's buffers. Null if it is held as plain bytes.
inline StoredTensor* stored(const ggml_tensor& tensor) noexcept {
  return static_cast<StoredTensor*>(root_of(tensor).extra);
}

}  // namespace qkern::adapter
