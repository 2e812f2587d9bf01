#include <algorithm>
#include <array>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <deque>
#include <mutex>

#include "emulator.hpp"

// Weak, so that they are null unless the program runs under AddressSanitizer, which has to be told
// whenever the stack changes.
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** saved, const void* bottom, size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* saved, const void** bottom, size_t* size);
}

namespace qkern::gpu::emulator {
namespace {

namespace context = boost::context;

constexpr std::size_t kStackBytes = std::size_t{128} << 10;
constexpr unsigned kMaxThreads = 1024;

struct Stack {
  const void* bottom = nullptr;
  std::size_t size = 0;
};

// Continues `fiber`, which runs on `stack`. When control comes back, `stack` is where it came from.
void switch_to(context::fiber& fiber, Stack& stack) {
  void* saved = nullptr;
  if (__sanitizer_start_switch_fiber) {
    __sanitizer_start_switch_fiber(&saved, stack.bottom, stack.size);
  }
  fiber = std::move(fiber).resume();
  if (__sanitizer_finish_switch_fiber) {
    __sanitizer_finish_switch_fiber(saved, &stack.bottom, &stack.size);
  }
}

enum class State { runnable, at_exchange, at_barrier, finished };

// One GPU thread. Its fiber runs one kernel after another, since stacks are slow to map.
class Lane {
 public:
  explicit Lane(const std::function<void()>* const& kernel) {
    context::protected_fixedsize_stack allocator(kStackBytes);
    const context::stack_context memory = allocator.allocate();
    stack_ = {static_cast<char*>(memory.sp) - memory.size, memory.size};
    fiber_ =
        context::fiber(std::allocator_arg, context::preallocated(memory.sp, memory.size, memory),
                       allocator, [this, &kernel](context::fiber&& scheduler) -> context::fiber {
                         scheduler_ = std::move(scheduler);
                         serve(kernel);
                       });
  }

  void resume() { switch_to(fiber_, stack_); }

  void suspend(State reason) {
    state = reason;
    switch_to(scheduler_, scheduler_stack_);
  }

  State state = State::finished;
  unsigned exchanges = 0;

 private:
  [[noreturn]] void serve(const std::function<void()>* const& kernel) {
    if (__sanitizer_finish_switch_fiber) {
      __sanitizer_finish_switch_fiber(nullptr, &scheduler_stack_.bottom, &scheduler_stack_.size);
    }
    for (;;) {
      (*kernel)();
      suspend(State::finished);
    }
  }

  context::fiber fiber_;
  Stack stack_;
  context::fiber scheduler_;
  Stack scheduler_stack_;
};

class Scheduler {
 public:
  bool run_grid(const Device& device, unsigned blocks, unsigned threads,
                const std::function<void()>& kernel) {
    const std::lock_guard lock(mutex_);
    if (blocks == 0 || threads == 0 || threads > kMaxThreads) return false;
    if (threads % device.wavefront != 0) return false;
    while (lanes_.size() < threads) lanes_.emplace_back(kernel_);
    kernel_ = &kernel;
    diverged_ = false;
    registers = {.thread = {0},
                 .block = {0},
                 .block_size = {threads},
                 .grid_size = {blocks},
                 .wavefront = device.wavefront,
                 .matrix_instruction = device.matrix_instruction};
    for (; registers.block.x < blocks; ++registers.block.x) run_block();
    return !diverged_;
  }

  void block_barrier() { lanes_[registers.thread.x].suspend(State::at_barrier); }

  const Operands* exchange(Operands own) {
    const unsigned thread = registers.thread.x;
    Lane& lane = lanes_[thread];
    // Two boards, because the first lane posts its next operands before the last has read these.
    auto& board = boards_[lane.exchanges++ % 2];
    board[thread] = own;
    lane.suspend(State::at_exchange);
    return &board[thread - thread % registers.wavefront];
  }

 private:
  // Each wavefront runs all the way to the next barrier before another starts, and the order turns
  // round from block to block: the schedule under which a missing barrier does most harm.
  void run_block() {
    const unsigned waves = registers.block_size.x / registers.wavefront;
    for (unsigned thread = 0; thread < registers.block_size.x; ++thread) {
      lanes_[thread].state = State::runnable;
      lanes_[thread].exchanges = 0;
    }
    for (bool unfinished = true; unfinished;) {
      unfinished = false;
      for (unsigned turn = 0; turn < waves; ++turn) {
        const unsigned wave = registers.block.x % 2 == 0 ? turn : waves - 1 - turn;
        unfinished |= run_wave_to_barrier(wave * registers.wavefront);
      }
    }
  }

  // Returns whether the wavefront has more to do.
  bool run_wave_to_barrier(unsigned first_thread) {
    for (;;) {
      unsigned at_exchange = 0;
      unsigned at_barrier = 0;
      for (unsigned i = 0; i < registers.wavefront; ++i) {
        Lane& lane = lanes_[first_thread + i];
        if (lane.state == State::finished) continue;
        registers.thread.x = first_thread + i;
        lane.resume();
        at_exchange += lane.state == State::at_exchange;
        at_barrier += lane.state == State::at_barrier;
      }
      if (at_exchange == 0) return at_barrier > 0;
      if (at_exchange < registers.wavefront) diverged_ = true;
    }
  }

  std::mutex mutex_;  // __shared__ variables are statics, so one grid runs at a time
  const std::function<void()>* kernel_ = nullptr;
  std::deque<Lane> lanes_;
  std::array<std::array<Operands, kMaxThreads>, 2> boards_{};
  bool diverged_ = false;
};

// Never destroyed: that would unwind the idle fibers with an exception.
Scheduler& scheduler() {
  static auto* const instance = new Scheduler;
  return *instance;
}

}  // namespace

bool run_grid(const Device& device, unsigned blocks, unsigned threads,
              const std::function<void()>& kernel) {
  return scheduler().run_grid(device, blocks, threads, kernel);
}

void block_barrier() {
  scheduler().block_barrier();
}

const Operands* exchange(Operands own) {
  return scheduler().exchange(own);
}

}  // namespace qkern::gpu::emulator
