// Where the time of a forward pass goes.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <string_view>

namespace qkern::forward {

enum class Step { embedding, qkv, attention, attention_output, gate_up, silu, down, logits };
inline constexpr std::array<std::string_view, 8> kStepNames{
    "embedding", "qkv", "attention", "attention_output", "gate_up", "silu", "down", "logits"};

class Laps {
 public:
  void start() { last_ = Clock::now(); }

  /// Charges the time since the last call to `step`.
  void finish(Step step) {
    const Clock::time_point now = Clock::now();
    spent_[static_cast<std::size_t>(step)] += now - last_;
    total_ += now - last_;
    last_ = now;
  }

  [[nodiscard]] double share(Step step) const {
    return spent_[static_cast<std::size_t>(step)] / total_;
  }

  [[nodiscard]] double qkern_share() const {
    return 1 - share(Step::attention) - share(Step::silu);
  }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point last_{};
  std::array<std::chrono::duration<double>, kStepNames.size()> spent_{};
  std::chrono::duration<double> total_{};
};

}  // namespace qkern::forward
