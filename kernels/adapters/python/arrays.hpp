// NumPy's arrays and PyTorch's tensors, as the rows of floats that the library takes.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <span>
#include <string>
#include <vector>

namespace qkern::python {

namespace nb = nanobind;

/// Before anything else here.
void import_numpy();

/// Such as "(2, 3)".
std::string text_of_shape(std::span<const std::size_t> shape);

/// A float32 array of any layout, whose last axis is a row. It is copied only if its rows are not
/// whole and evenly spaced.
class FloatRows {
 public:
  enum class Use { read, read_unspaced, write };

  /// Throws a TypeError that names `argument`, for anything else.
  FloatRows(const char* argument, nb::handle object, Use use);

  [[nodiscard]] std::span<const std::size_t> shape() const noexcept { return shape_; }
  [[nodiscard]] std::size_t count() const noexcept { return count_; }
  [[nodiscard]] std::size_t stride() const noexcept { return stride_; }
  /// From the first row to the end of the last.
  [[nodiscard]] std::span<float> values() const noexcept { return values_; }
  [[nodiscard]] bool is_tensor() const noexcept { return is_tensor_; }

  /// Gives the object what was written to a copy.
  void write_back() const;

 private:
  bool take(nb::handle candidate, Use use);

  nb::object original_;
  nb::object copy_;
  nb::ndarray<nb::ro> held_;
  std::vector<std::size_t> shape_;
  std::size_t count_ = 1;
  std::size_t stride_ = 0;
  std::span<float> values_;
  bool is_tensor_ = false;
};

/// Uninitialised.
struct NewArray {
  explicit NewArray(std::span<const std::size_t> shape);

  nb::object object;
  std::span<float> values;
};

nb::object as_tensor(nb::handle values);

}  // namespace qkern::python
