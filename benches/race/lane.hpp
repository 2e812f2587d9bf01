// A kernel's part in a race. qkern's, a peer's and the user's are all reached as plug-ins.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "race/entrant.hpp"
#include "race/operands.hpp"
#include "race/plugin.hpp"
#include "workloads/roofline.hpp"
#include "workloads/rotation.hpp"

namespace qkern::bench::versus {

/// The most rounds of a race. A hot lane has a copy of its weights for each, if they are small:
/// where those lie changes a time by several per cent, and the interval should cover that.
inline constexpr std::size_t kMostRounds = 16;

struct Lane {
  std::string name;
  std::vector<std::string> subjects{};  ///< Empty for every format, and a whole model.
  std::string kernel_name = name;
  /// The fastest that it could use. A rival may turn float weights into narrower ones.
  Multiplier multiplier = Multiplier::int4;
  /// If it cannot take the weights or the operands that the others share.
  std::function<Matrix(const Matrix&)> own_weights{};
  std::function<Trials(const Matrix&, std::size_t m)> own_trials{};
  std::shared_ptr<PluginKernel> kernel{};  ///< Null if its library is absent.
};

/// The most threads that a kernel may use.
int thread_count(Mode mode);

/// How many prepared copies of its weights a lane holds.
std::size_t copies_for(const RowName& row, std::size_t weight_bytes);

/// What the lanes of one subject, mode and shape share. It goes when the next contest begins.
std::shared_ptr<void>& contest_slot(const RowName& row, const std::string& key);

template <class Value, class Build>
std::shared_ptr<Value> shared_in_contest(const RowName& row, const std::string& key, Build build) {
  if (!contest_slot(row, key)) {
    std::shared_ptr<Value> value = build();
    contest_slot(row, key) = std::move(value);
  }
  return std::static_pointer_cast<Value>(contest_slot(row, key));
}

/// A lane that has passed its trials. An iteration runs one product, or a whole model's in turn.
class LaneEntrant final : public Entrant {
 public:
  LaneEntrant(const Lane& lane, const RowName& row, const std::vector<Product>& products);

  void step() override;
  void next_round() override { states_.next(); }

  /// Other values at the address that was timed, after however many calls that took.
  void check_after_timing();

  double error = 0;  ///< On the input that is timed.
  Counters counters;

 private:
  using States = std::unique_ptr<std::deque<Prepared>>;  // one for each product

  void find_operands(const Lane& lane, const RowName& row, std::span<const Product> products);
  double run_trial(std::size_t trial);

  std::size_t trial_ = 0;
  std::map<std::string, std::shared_ptr<Operands>> kinds_;
  std::vector<Operands*> operands_;
  std::optional<FencedWeights> weights_;
  std::vector<SharedBytes> later_weights_;
  Rotation<States> states_{{}};
};

}  // namespace qkern::bench::versus
