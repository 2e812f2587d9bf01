// A small qkern::ThreadPool on std::jthread. Pass it in Options::pool, from one thread at a time.
#pragma once

#include <barrier>
#include <thread>
#include <vector>

#include <qkern/threads.hpp>

class JthreadPool final : public qkern::ThreadPool {
 public:
  /// The caller is one of the `threads`.
  explicit JthreadPool(int threads) : meeting_(threads) {
    for (int index = 1; index < threads; ++index) {
      helpers_.emplace_back([this, index] {
        for (meeting_.arrive_and_wait(); count_ != 0; meeting_.arrive_and_wait()) take_part(index);
      });
    }
  }

  ~JthreadPool() override {
    count_ = 0;
    meeting_.arrive_and_wait();
  }

  [[nodiscard]] int threads() const override { return static_cast<int>(helpers_.size()) + 1; }

  void run(int count, Task task) override {
    count_ = count;
    task_ = task;
    meeting_.arrive_and_wait();
    take_part(0);
  }

 private:
  void take_part(int index) {
    if (index < count_) task_(index);
    meeting_.arrive_and_wait();
  }

  std::barrier<> meeting_;
  int count_ = 0;
  Task task_{};
  std::vector<std::jthread> helpers_;
};
