// Memory that a thread keeps between its calls.
#pragma once

#include "qkern/base/buffer.hpp"
#include "qkern/base/system/threads.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// What a thread's scratch memory is for; a call may hold one block of each at once.
enum class Scratch { product, panels, cursors, routing };

struct KeptScratch {
  struct Block {
    Buffer buffer;
    bool in_use = false;
  };

  /// After `exit` in the middle of a call, helpers may still be writing to it.
  void release() noexcept {
    for (const Block& block : blocks) {
      if (block.in_use) return;
    }
    delete this;
  }

  Block blocks[static_cast<std::size_t>(Scratch::routing) + 1];
};

/// At least `bytes` of the calling thread's scratch, which only grows: warm calls never allocate.
/// The caller takes it for its whole team, since an exception cannot leave another thread.
template <Scratch kUse>
class ThreadScratch {
 public:
  explicit ThreadScratch(std::size_t bytes) : block_(free_block()) {
    if (block_.buffer.size() < bytes) {
      block_.buffer = Buffer();
      block_.buffer = Buffer(bytes, std::pmr::new_delete_resource());
    }
    block_.in_use = true;
  }
  ThreadScratch(const ThreadScratch&) = delete;
  ThreadScratch& operator=(const ThreadScratch&) = delete;
  ~ThreadScratch() { block_.in_use = false; }

  [[nodiscard]] std::byte* data() const noexcept { return block_.buffer.data(); }

 private:
  /// The kept one is in use if a caller's pool runs another product on a thread that waits for one.
  KeptScratch::Block& free_block() noexcept {
    KeptScratch* const kept = PerThread<KeptScratch>::get();
    if (kept == nullptr) return own_;
    KeptScratch::Block& block = kept->blocks[static_cast<std::size_t>(kUse)];
    return block.in_use ? own_ : block;
  }

  KeptScratch::Block own_;
  KeptScratch::Block& block_;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
