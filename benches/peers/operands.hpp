// The inputs that every lane of one product is given, and the check of what a lane makes of them.
#pragma once

#include <qkern/plugin.h>

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "peers/fenced_memory.hpp"
#include "workloads/shapes.hpp"

namespace qkern::bench::versus {

struct Matrix {
  std::string format{};
  std::size_t rows = 0;
  std::size_t cols = 0;
  std::size_t row_bytes = 0;
  /// The first rows, or all of them. The rest repeat these, which makes a large matrix cheap to
  /// quantize and to check.
  std::span<const std::byte> distinct{};
  std::shared_ptr<const void> owner{};  ///< Of `distinct`, unless that lies in a mapped file.
  /// Takes one row's bytes.
  std::function<void(std::span<const std::byte>, std::span<float>)> dequantize{};

  [[nodiscard]] std::size_t bytes() const { return rows * row_bytes; }
  [[nodiscard]] std::size_t period() const { return distinct.size() / row_bytes; }
  void write_to(std::span<std::byte> out) const;
  /// It points into this matrix for the format's name.
  [[nodiscard]] qkern_problem problem(const void* weights, std::size_t m, int threads) const;
};

enum class Input {
  normal,    ///< What is timed.
  outliers,  ///< A real model's have a few channels far larger than the rest.
  lossless,  ///< Int8 and bf16 hold these exactly, with any length of group, so the check is tight.
  ends       ///< The same, but all zeros between a row's first and last.
};

inline constexpr double kMostError = 0.05;
/// With lossless activations, only a kernel that rounds the weights errs by more than this.
inline constexpr double kExactError = 1e-4;
inline constexpr double kMostRoundedWeightError = 0.02;

class Operands {
 public:
  Operands(const Matrix& matrix, std::size_t m);

  /// Puts that input in place and returns it. The outliers have an address of their own, and the
  /// others take turns at one, so that a kernel can count on neither changing nor staying.
  const float* a(Input input);
  [[nodiscard]] float* out() const { return out_.all<float>().data(); }

  void poison_output() const;

  /// The output's relative L2 error against double precision. Throws WrongResult if that is over
  /// the input's limit, if a value was left unwritten or is far off, or if one past the end was
  /// written.
  [[nodiscard]] double check(Input input) const;

 private:
  struct Activations {
    std::vector<float> distinct{};   // The first rows. The rest repeat them.
    std::vector<double> expected{};  // [distinct row of a][checked row of the weights]
    std::vector<double> typical{};   // The size of such a sum, had its signs been random.
  };

  [[nodiscard]] const Activations& of(Input input) const {
    return inputs_.at(static_cast<std::size_t>(input));
  }
  void write(Input input, const FencedMemory& to) const;
  void require_all_written() const;
  void require_no_gain(Input input) const;

  Shape shape_;
  std::size_t period_;
  std::vector<std::size_t> checked_;
  std::array<Activations, 4> inputs_;
  FencedMemory outliers_;
  FencedMemory others_;
  Input in_place_ = Input::normal;
  FencedMemory out_;
};

}  // namespace qkern::bench::versus
