// The inputs that the lanes of one product are given, and the checks of what a lane makes of them.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "race/fenced_memory.hpp"
#include "workloads/matrix.hpp"
#include "workloads/verify.hpp"

namespace qkern::bench::versus {

/// What a lane may err by that promises nothing.
inline constexpr Accuracy kAnyKernel{0.05};
/// With lossless activations, only a kernel that rounds the weights errs by more than this.
inline constexpr double kExactError = 1e-4;

/// One input, and the check of its result.
struct Trial {
  std::string counter;  ///< Reports its error. May be empty.
  std::size_t row_bytes;
  SharedBytes distinct_rows;  ///< The rest repeat these.
  /// Takes the output up to its fence, and returns its relative error. Throws WrongResult.
  std::function<double(std::span<const float> out)> check;
};

/// The first is timed. The last runs again after each timed stretch.
using Trials = std::vector<Trial>;

/// Bell-shaped activations, held to `accuracy`; then those with outliers, and two kinds that int8
/// holds exactly, which allow a tight check.
Trials product_trials(const Matrix& matrix, std::size_t m, Accuracy accuracy = kAnyKernel);

class Operands {
 public:
  Operands(Trials trials, Shape shape);

  [[nodiscard]] const Trials& trials() const { return trials_; }

  /// Puts that trial's input in place and returns it. The second has an address of its own, and
  /// the others take turns at one, so that a kernel can count on neither changing nor staying.
  const float* a(std::size_t trial);
  [[nodiscard]] float* out() const { return out_.all<float>().data(); }

  void poison_output() const;
  /// Also throws if a value past the end was written.
  [[nodiscard]] double check(std::size_t trial) const;

 private:
  void write(const Trial& trial, const FencedMemory& to) const;

  Trials trials_;
  Shape shape_;
  FencedMemory second_;
  FencedMemory others_;
  std::size_t in_place_ = 0;
  FencedMemory out_;
};

}  // namespace qkern::bench::versus
