// Argument checks. Each names the function, the argument, and what was expected and found.
#pragma once

#include <cstdint>
#include <span>

#include "qkern/base/error.hpp"
#include "qkern/base/options.hpp"
#include "qkern/base/packed_matrix.hpp"
#include "qkern/base/scalar.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// `m` rows in memory.
struct RowsAt {
  const float* first;
  size_t width;
  size_t stride;

  [[nodiscard]] std::uintptr_t start(size_t row) const noexcept {
    return reinterpret_cast<std::uintptr_t>(first) + row * stride * sizeof(float);
  }
  [[nodiscard]] std::uintptr_t end(size_t row) const noexcept {
    return start(row) + width * sizeof(float);
  }
};

/// Whether they have a value in common. They may interleave.
inline bool collide(const RowsAt& one, const RowsAt& other, size_t m) noexcept {
  if (m == 0 || one.width == 0 || other.width == 0) return false;
  if (one.end(m - 1) <= other.start(0) || other.end(m - 1) <= one.start(0)) return false;
  for (size_t i = 0, j = 0; i < m && j < m;) {
    if (one.end(i) <= other.start(j)) {
      ++i;
    } else if (other.end(j) <= one.start(i)) {
      ++j;
    } else {
      return true;
    }
  }
  return false;
}

template <class One, class Other>
bool overlap(std::span<One> one, std::span<Other> other) noexcept {
  const auto one_begin = reinterpret_cast<std::uintptr_t>(one.data());
  const auto other_begin = reinterpret_cast<std::uintptr_t>(other.data());
  return one_begin < other_begin + other.size_bytes() &&
         other_begin < one_begin + one.size_bytes() && !one.empty() && !other.empty();
}

/// The checks of one public function.
class Checks {
 public:
  explicit constexpr Checks(const char* function) noexcept : function_(function) {}

  [[nodiscard]] const char* function() const noexcept { return function_; }

  /// The options with the instruction set resolved. A call would copy them through the stack, which
  /// takes a third of the smallest kernels' time.
  [[nodiscard, gnu::always_inline]] Options options(Options given) const {
    if (given.share.count != 1) {
      fail_in(function_, "options.share.count is %d, expected 1, since this call cannot be shared",
              given.share.count);
    }
    return shared_options(given);
  }

  /// The same for a call that can be shared. A share takes one thread.
  [[nodiscard, gnu::always_inline]] Options shared_options(Options given) const {
    if (given.share.index < 0 || given.share.index >= given.share.count) {
      fail_in(function_, "options.share is %d of %d, expected an index from 0 to count - 1",
              given.share.index, given.share.count);
    }
    if (given.threads < 0) {
      fail_in(function_, "options.threads is %d, expected 0 (automatic) or more", given.threads);
    }
    activations("options.activations", given.activations);
    if (given.pool != nullptr && given.pool->threads() < 1) {
      fail_in(function_, "options.pool has %d threads, expected 1 or more", given.pool->threads());
    }
    if (given.isa == Isa::automatic) {
      given.isa = default_isa();
    } else {
      require_supported(function_, "options.isa", given.isa);
    }
    if (given.share.count != 1) given.threads = 1;
    return given;
  }

  void activations(const char* name, Activations given) const {
    if (static_cast<size_t>(given) >= all_activations.size()) {
      fail_in(function_, "%s is %d, expected f32, int8, int8_row or bf16", name,
              static_cast<int>(given));
    }
  }

  [[nodiscard]] size_t product(const char* name, size_t left, size_t right) const {
    size_t result = 0;
    if (__builtin_mul_overflow(left, right, &result)) {
      fail_in(function_, "%s is %zu * %zu, which overflows; expected at most %zu", name, left,
              right, SIZE_MAX);
    }
    return result;
  }

  /// The first `count` values of a span that must hold that many.
  template <class T>
  [[nodiscard]] std::span<T> at_least(const char* name, std::span<T> values, size_t count) const {
    if (values.size() < count) {
      fail_in(function_, "%s holds %zu values, expected at least %zu", name, values.size(), count);
    }
    return values.first(count);
  }

  /// The part of `values` that holds `rows` rows of `width`, which start `stride` apart.
  template <class T>
  [[nodiscard]] std::span<T> rows_of(const char* name, std::span<T> values, size_t rows,
                                     size_t width, size_t stride) const {
    if (stride < width) {
      fail_in(function_, "the stride of %s is %zu, expected at least %zu", name, stride, width);
    }
    if (rows == 0 || width == 0) return values.first(0);
    return at_least(name, values, product("m * stride", rows, stride) - (stride - width));
  }

  void whole_blocks(const FormatInfo& info, size_t cols) const {
    if (cols % info.block_depth != 0) {
      fail_in(function_, "cols is %zu, expected a multiple of %zu for %s", cols, info.block_depth,
              info.name.data());
    }
  }

  [[nodiscard]] size_t file_bytes(const FormatInfo& info, size_t rows, size_t cols) const {
    whole_blocks(info, cols);
    static_cast<void>(product("rows * cols", rows, cols));
    static_cast<void>(product("the bits of a row", cols / info.block_depth, info.file_bits));
    return product("rows * the bytes of a row", rows, info.row_bytes(cols));
  }

  /// A product's scale and output against its weights.
  template <class Out>
  void against_weights(const PackedMatrix& weights, const char* scale_name, float scale,
                       const char* out_name, std::span<Out> out) const {
    const Panels& panels = weights.panels();
    scale_product(scale_name, scale, "the weights' scale",
                  {panels.scales, panels.scales != nullptr ? panels.rows : 0},
                  weights.largest_row_scale());
    apart(out_name, out, "the weights", weights.memory());
  }

  /// The first `bytes` of the caller's `memory`.
  template <class Byte>
  [[nodiscard]] std::span<Byte> memory(std::span<Byte> given, size_t bytes,
                                       size_t alignment) const {
    if (given.size() < bytes) {
      fail_in(function_, "memory holds %zu bytes, expected at least bytes_needed, which is %zu",
              given.size(), bytes);
    }
    if (bytes != 0 && reinterpret_cast<std::uintptr_t>(given.data()) % alignment != 0) {
      fail_in(function_, "memory is at %p, expected it to be aligned on %zu bytes",
              static_cast<const void*>(given.data()), alignment);
    }
    return given.first(bytes);
  }

  void exactly(const char* name, size_t size, size_t expected) const {
    if (size != expected) {
      fail_in(function_, "%s holds %zu values, expected %zu", name, size, expected);
    }
  }

  void whole_rows(size_t size, size_t width) const {
    if (width == 0 ? size != 0 : size % width != 0) {
      fail_in(function_, "x holds %zu values, expected a multiple of gamma's %zu", size, width);
    }
  }

  void row_in_range(size_t row, size_t rows) const {
    if (row >= rows) fail_in(function_, "row is %zu, expected less than %zu", row, rows);
  }

  template <class Out, class In>
  void apart(const char* out_name, std::span<Out> out, const char* in_name,
             std::span<In> in) const {
    if (overlap(out, in)) {
      fail_in(function_, "%s (%zu bytes at %p) overlaps %s (%zu bytes at %p), expected no overlap",
              out_name, out.size_bytes(), static_cast<const void*>(out.data()), in_name,
              in.size_bytes(), static_cast<const void*>(in.data()));
    }
  }

  void finite(const char* name, float value) const {
    if (!is_finite(value)) {
      fail_in(function_, "%s is %g, expected a finite value", name, static_cast<double>(value));
    }
  }

  /// Fails at the first value that is not finite, if there is one.
  void all_finite(const char* name, std::span<const float> values) const {
    for (size_t i = 0; i < values.size(); ++i) {
      if (!is_finite(values[i])) {
        fail_in(function_, "%s[%zu] is %g, expected a finite value", name, i,
                static_cast<double>(values[i]));
      }
    }
  }

  /// `scale` is finite, and so is its product with each of the rows' scales.
  void scale_product(const char* name, float scale, const char* rows_name,
                     std::span<const float> row_scales, float largest_row_scale) const {
    finite(name, scale);
    if (is_finite(scale * largest_row_scale)) return;
    all_finite(rows_name, row_scales);
    for (size_t i = 0; i < row_scales.size(); ++i) {
      if (!is_finite(scale * row_scales[i])) {
        fail_in(function_, "%s * %s[%zu] is %g * %g, expected a finite product", name, rows_name, i,
                static_cast<double>(scale), static_cast<double>(row_scales[i]));
      }
    }
  }

  void epsilon(float eps) const {
    if (!is_finite(eps) || eps < 0) {
      fail_in(function_, "eps is %g, expected a finite value of 0 or more",
              static_cast<double>(eps));
    }
  }

 private:
  const char* function_;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
