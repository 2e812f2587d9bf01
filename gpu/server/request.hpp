// A request's payload: the call's arguments in order, each as a 64-bit length and that many bytes.
#pragma once

#include <array>
#include <cstring>
#include <string_view>

#include <qkern/gpu/kernel_server.hpp>

#include "server/frame.hpp"

namespace qkern::gpu::server {

// By KernelType. A worker is told its type by name.
inline constexpr std::array<const char*, 6> kKernelNames{"echo",     "gemm_f16",  "matmul",
                                                         "qgemm_i8", "q4_0_gemm", "norm"};

enum class NormKind : std::uint32_t { layer, rms };

template <class T>
std::span<const std::byte> bytes_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

template <class T>
std::span<const std::byte> bytes_of(std::span<const T> values) {
  return std::as_bytes(values);
}

template <class T>
std::vector<T> values_of(std::span<const std::byte> bytes) {
  if (bytes.size() % sizeof(T) != 0) throw BadFrame("garbled frame: a field ends within a value");
  std::vector<T> values(bytes.size() / sizeof(T));
  if (!values.empty()) std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

template <class... Fields>
Bytes encode_request(const Fields&... fields) {
  const std::array parts{bytes_of(fields)...};
  std::size_t size = 0;
  for (const auto part : parts) size += sizeof(std::uint64_t) + part.size();
  if (size > kMaxPayloadBytes) {
    throw std::invalid_argument("qkern::gpu::KernelServer: the request has " +
                                std::to_string(size) + " bytes, expected at most " +
                                std::to_string(kMaxPayloadBytes));
  }
  Bytes payload(size);
  std::byte* next = payload.data();
  for (const auto part : parts) {
    const std::uint64_t length = part.size();
    std::memcpy(next, &length, sizeof length);
    if (length != 0) std::memcpy(next + sizeof length, part.data(), length);
    next += sizeof length + length;
  }
  return payload;
}

// Takes the fields in order, and throws BadFrame if they are not what is asked for.
class RequestReader {
 public:
  explicit RequestReader(std::span<const std::byte> payload) : rest_(payload) {}

  template <class T>
  std::vector<T> array() {
    const std::uint64_t length = values_of<std::uint64_t>(take(sizeof(std::uint64_t)))[0];
    return values_of<T>(take(length));
  }

  template <class T>
  T scalar() {
    const std::vector<T> values = array<T>();
    if (values.size() != 1) throw BadFrame("garbled frame: a field should hold one value");
    return values[0];
  }

  void require_end() const {
    if (!rest_.empty()) throw BadFrame("garbled frame: there are bytes after the last field");
  }

 private:
  std::span<const std::byte> take(std::uint64_t count) {
    if (count > rest_.size()) throw BadFrame("garbled frame: a field runs past the end");
    const auto taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }

  std::span<const std::byte> rest_;
};

}  // namespace qkern::gpu::server
