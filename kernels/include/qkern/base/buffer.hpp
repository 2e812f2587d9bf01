// An owned block of bytes from a memory resource.
#pragma once

#include <cstddef>
#include <cstring>
#include <memory_resource>
#include <utility>

#include "qkern/base/config.hpp"
#include "qkern/base/system/pages.hpp"

namespace qkern::detail::inline QKERN_RELEASE {

inline constexpr std::size_t kCacheLine = 64;

class Buffer {
 public:
  QKERN_MEMBER Buffer() = default;

  /// Uninitialised and aligned on a cache line. A null resource means the default one.
  QKERN_MEMBER Buffer(std::size_t bytes, std::pmr::memory_resource* resource)
      : resource_(resource != nullptr ? resource : std::pmr::get_default_resource()), size_(bytes) {
    if (bytes == 0) return;
    data_ = static_cast<std::byte*>(resource_->allocate(bytes, alignment()));
    advise_huge_pages(data_, bytes);
  }

  /// As with std::pmr containers, a copy comes from the default resource.
  QKERN_MEMBER Buffer(const Buffer& other) : Buffer(other.size_, nullptr) {
    if (size_ != 0) std::memcpy(data_, other.data_, size_);
  }

  QKERN_MEMBER Buffer(Buffer&& other) noexcept { swap(other); }

  Buffer& operator=(const Buffer&) = delete;
  QKERN_MEMBER Buffer& operator=(Buffer&& other) noexcept {
    Buffer(std::move(other)).swap(*this);
    return *this;
  }

  QKERN_MEMBER ~Buffer() {
    if (data_ != nullptr) resource_->deallocate(data_, size_, alignment());
  }

  [[nodiscard]] QKERN_MEMBER std::byte* data() const noexcept { return data_; }
  [[nodiscard]] QKERN_MEMBER std::size_t size() const noexcept { return size_; }

 private:
  QKERN_MEMBER void swap(Buffer& other) noexcept {
    std::swap(resource_, other.resource_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
  }

  // The heap can spare the address space to start a large block on a huge page; an arena cannot.
  [[nodiscard]] QKERN_MEMBER std::size_t alignment() const noexcept {
    const bool on_heap = resource_ == std::pmr::new_delete_resource();
    return on_heap && size_ >= kHugePageBytes ? kHugePageBytes : kCacheLine;
  }

  std::pmr::memory_resource* resource_ = nullptr;
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace qkern::detail::inline QKERN_RELEASE
