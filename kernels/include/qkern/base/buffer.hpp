// An owned block of bytes from a memory resource.
#pragma once

#include <cstddef>
#include <cstring>
#include <memory_resource>
#include <utility>

#include "qkern/base/config.hpp"
#include "qkern/base/platform.hpp"

namespace qkern::detail {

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

  QKERN_MEMBER Buffer& operator=(Buffer other) noexcept {
    swap(other);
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

inline namespace QKERN_FLAGS {

/// What a thread's scratch memory is for; a call may hold one block of each at once.
enum class Scratch { product, panels, cursors, routing };

/// At least `bytes` of the calling thread's scratch, which only grows: warm calls never allocate.
/// The caller takes it for its whole team, since an exception cannot leave another thread.
template <Scratch kUse>
class ThreadScratch {
 public:
  explicit ThreadScratch(std::size_t bytes) : buffer_(unavailable_ ? own_ : kept_buffer()) {
    if (buffer_.size() < bytes) {
      buffer_ = Buffer();
      buffer_ = Buffer(bytes, std::pmr::new_delete_resource());
    }
    unavailable_ = true;
  }
  ThreadScratch(const ThreadScratch&) = delete;
  ThreadScratch& operator=(const ThreadScratch&) = delete;
  ~ThreadScratch() { unavailable_ = &buffer_ == &own_; }

  [[nodiscard]] std::byte* data() const noexcept { return buffer_.data(); }

 private:
  static Buffer& kept_buffer() noexcept {
    struct Kept {
      Buffer buffer;
      ~Kept() { unavailable_ = true; }
    };
    thread_local Kept kept;
    return kept.buffer;
  }

  // The kept buffer is gone once the thread exits, and in use if a caller's pool runs another
  // product on a thread that waits for one.
  static inline thread_local bool unavailable_ = false;
  Buffer own_;
  Buffer& buffer_;
};

}  // namespace QKERN_FLAGS
}  // namespace qkern::detail
