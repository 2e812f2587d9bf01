// Writes small GGUF files, sound or not. It shares no code with the reader.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace qkern::test {

// Some of GGUF's numbers for tensor types. qkern lacks the last two.
enum TensorTypeId : std::uint32_t {
  kF32 = 0,
  kF16 = 1,
  kQ4_0 = 2,
  kQ8_0 = 8,
  kQ4_K = 12,
  kQ2_0 = 42,
  kF8_E4M3 = 43,
  kQ8_K = 15,
  kFutureType = 999
};

template <class T>
constexpr std::uint32_t value_type_id() {
  if constexpr (std::is_same_v<T, bool>) {
    return 7;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? 6 : 12;
  } else if constexpr (std::is_integral_v<T>) {
    const std::uint32_t is_signed = std::is_signed_v<T>;
    return is_signed + (sizeof(T) == 8 ? 10 : static_cast<std::uint32_t>(sizeof(T) / 2 * 2));
  } else {
    return std::is_convertible_v<T, std::string_view> ? 8 : 9;
  }
}

/// A number, a string or a vector of any of these, as GGUF stores it.
template <class T>
std::string encode(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    return encode(std::string_view(value).size()).append(value);
  } else {
    std::string bytes = encode(value_type_id<typename T::value_type>()) + encode(value.size());
    for (const auto& element : value) bytes += encode(element);
    return bytes;
  }
}

inline std::span<const std::byte> bytes_of(std::string_view text) {
  return std::as_bytes(std::span(text));
}

class GgufWriter {
 public:
  /// The alignment is not recorded; that takes the key general.alignment.
  explicit GgufWriter(std::size_t alignment = 32) : alignment_(alignment) {}

  template <class T>
  GgufWriter& value(std::string_view key, const T& value) {
    return raw_value(key, value_type_id<T>(), encode(value));
  }

  GgufWriter& raw_value(std::string_view key, std::uint32_t type, const std::string& bytes) {
    ++keys_;
    metadata_ += encode(key) + encode(type) + bytes;
    return *this;
  }

  /// The columns come first in `extents`.
  GgufWriter& tensor(std::string_view name, std::uint32_t type,
                     const std::vector<std::uint64_t>& extents, const std::string& bytes) {
    entry(name, type, extents, data_.size());
    data_ += padded(bytes);
    return *this;
  }

  /// Lists a tensor and writes no data for it.
  GgufWriter& entry(std::string_view name, std::uint32_t type,
                    const std::vector<std::uint64_t>& extents, std::uint64_t offset) {
    ++tensors_;
    entries_ += encode(name) + encode(static_cast<std::uint32_t>(extents.size()));
    for (const std::uint64_t extent : extents) entries_ += encode(extent);
    entries_ += encode(type) + encode(offset);
    return *this;
  }

  [[nodiscard]] std::string bytes(std::uint32_t version = 3) const {
    const std::string counts = encode(version) + encode(tensors_) + encode(keys_);
    return padded("GGUF" + counts + metadata_ + entries_) + data_;
  }

 private:
  [[nodiscard]] std::string padded(std::string bytes) const {
    while (bytes.size() % alignment_ != 0) bytes += '\0';
    return bytes;
  }

  std::size_t alignment_;
  std::uint64_t keys_ = 0;
  std::uint64_t tensors_ = 0;
  std::string metadata_;
  std::string entries_;
  std::string data_;
};

}  // namespace qkern::test
