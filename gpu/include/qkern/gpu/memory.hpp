// Views and owners of device memory.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <qkern/gpu/device.hpp>

namespace qkern::gpu {
namespace detail {

enum class Direction { to_device, to_host, on_device };

void* allocate(std::size_t count, std::size_t element_bytes);
void release(void* memory) noexcept;
void transfer(Direction direction, const void* from, std::size_t from_count, void* to,
              std::size_t to_count, std::size_t element_bytes, Launch launch);
void check_subspan(std::size_t offset, std::size_t count, std::size_t size);

}  // namespace detail

// A std::span for device memory: a type of its own, so that host memory cannot reach a kernel.
template <class T>
class DeviceSpan {
 public:
  DeviceSpan() = default;
  explicit DeviceSpan(T* data, std::size_t size) : data_(data), size_(size) {}

  template <class U>
  DeviceSpan(DeviceSpan<U> other) requires std::is_same_v<const U, T>
      : DeviceSpan(other.data(), other.size()) {}

  T* data() const { return data_; }
  std::size_t size() const { return size_; }
  std::size_t size_bytes() const { return size_ * sizeof(T); }
  bool empty() const { return size_ == 0; }

  DeviceSpan subspan(std::size_t offset, std::size_t count) const {
    detail::check_subspan(offset, count, size_);
    return DeviceSpan(data_ + offset, count);
  }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

// Copies between spans of one length. upload and download return when the copy is complete.
template <class T>
void upload(std::span<const std::type_identity_t<T>> from, DeviceSpan<T> to, Launch launch = {}) {
  detail::transfer(detail::Direction::to_device, from.data(), from.size(), to.data(), to.size(),
                   sizeof(T), launch);
}

template <class T>
void download(DeviceSpan<T> from, std::span<std::remove_const_t<T>> to, Launch launch = {}) {
  detail::transfer(detail::Direction::to_host, from.data(), from.size(), to.data(), to.size(),
                   sizeof(T), launch);
}

template <class T>
void copy(DeviceSpan<const std::type_identity_t<T>> from, DeviceSpan<T> to, Launch launch = {}) {
  detail::transfer(detail::Direction::on_device, from.data(), from.size(), to.data(), to.size(),
                   sizeof(T), launch);
}

// Owns an array on the device, and converts to a DeviceSpan of it.
template <class T>
class DeviceBuffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  DeviceBuffer() = default;

  // The values are uninitialized.
  explicit DeviceBuffer(std::size_t count)
      : data_(static_cast<T*>(detail::allocate(count, sizeof(T)))), size_(count) {}

  explicit DeviceBuffer(std::span<const T> values) : DeviceBuffer(values.size()) {
    upload(values, span());
  }

  T* data() { return data_.get(); }
  const T* data() const { return data_.get(); }
  std::size_t size() const { return data_ ? size_ : 0; }

  DeviceSpan<T> span() { return DeviceSpan<T>(data(), size()); }
  DeviceSpan<const T> span() const { return DeviceSpan<const T>(data(), size()); }
  operator DeviceSpan<T>() { return span(); }
  operator DeviceSpan<const T>() const { return span(); }

  std::vector<T> to_host(Launch launch = {}) const {
    std::vector<T> values(size());
    download(span(), values, launch);
    return values;
  }

 private:
  struct Release {
    void operator()(T* memory) const { detail::release(memory); }
  };

  std::unique_ptr<T, Release> data_;
  std::size_t size_ = 0;
};

template <class T>
DeviceBuffer(std::vector<T>) -> DeviceBuffer<T>;

}  // namespace qkern::gpu
