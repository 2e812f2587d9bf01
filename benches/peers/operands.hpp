// The inputs that every lane of one product is given, and the check of what a lane makes of them.
#pragma once

#include <qkern/plugin.h>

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

/// A real model's activations have a few channels far larger than the rest.
enum class Input { normal, outliers };

inline constexpr double kMostError = 0.05;

class Operands {
 public:
  Operands(const Matrix& matrix, std::size_t m);

  [[nodiscard]] const float* a(Input input) const { return of(input).values.all<float>().data(); }
  [[nodiscard]] float* out() const { return out_.all<float>().data(); }

  void poison_output() const;

  /// The output's relative L2 error against double precision. Throws WrongResult if that is over
  /// kMostError, if a value was left unwritten or is far off, or if one past the end was written.
  [[nodiscard]] double check(Input input) const;

 private:
  struct Activations {
    Activations(const Shape& shape, Input input);

    FencedMemory values;
    std::vector<double> expected{};  // [distinct row of a][checked row of the weights]
    std::vector<double> typical{};   // The size of such a sum, had its signs been random.
  };

  [[nodiscard]] const Activations& of(Input input) const {
    return input == Input::normal ? normal_ : outliers_;
  }
  void require_all_written() const;

  Shape shape_;
  std::size_t period_;
  std::vector<std::size_t> checked_;
  Activations normal_;
  Activations outliers_;
  FencedMemory out_;
};

}  // namespace qkern::bench::versus
