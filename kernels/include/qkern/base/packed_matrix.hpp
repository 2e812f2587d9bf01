// A packed matrix, and the table through which the library reaches its format.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <utility>

#include "qkern/base/buffer.hpp"
#include "qkern/base/kernel.hpp"

namespace qkern {

enum class Format;

namespace detail {
inline namespace QKERN_RELEASE {

/// The sizes of a format.
struct FormatInfo {
  Format format;
  std::string_view name;
  int gguf_type;  ///< -1 if GGUF has none
  bool is_float;
  size_t block_depth;  ///< `cols` is a multiple of this
  size_t file_bits;    ///< of a block
  size_t group_bytes;  ///< as in Panels
  bool row_scales;
  bool pair_terms;
  bool is_bf16 = false;
  float sum_scale = 1;  ///< takes the lift of its scales back out of a sum

  /// A row in a file; its scale, if it has one, comes first.
  [[nodiscard]] QKERN_MEMBER constexpr size_t row_bytes(size_t cols) const noexcept {
    return divide_up(cols / block_depth * file_bits, 8) + (row_scales ? sizeof(float) : 0);
  }
};

}  // namespace QKERN_RELEASE

inline namespace QKERN_FLAGS {

/// The kinds of activations that only some processors' kernels have.
struct OptionalActivations {
  bool int8_row = false;
  bool bf16 = false;
};

/// The one place that decides what a product makes of its activations: what was asked for, or else
/// the next more exact kind that the format and the processor have.
constexpr Activations choose_activations(const FormatInfo& info, size_t cols, Activations asked,
                                         OptionalActivations has = {}) noexcept {
  if (asked == Activations::bf16) return info.is_bf16 && has.bf16 ? asked : Activations::f32;
  if (asked == Activations::f32 || info.is_float) return Activations::f32;
  return info.row_scales && has.int8_row && cols <= kLargestInt32Depth ? asked : Activations::int8;
}

inline Activations choose_activations(const FormatInfo& info, size_t cols, Activations asked,
                                      Isa isa) noexcept {
  const bool bf16 = asked == Activations::bf16 && multiplies_bf16(isa);
  return choose_activations(info, cols, asked, {.int8_row = true, .bf16 = bf16});
}

}  // namespace QKERN_FLAGS
inline namespace QKERN_RELEASE {

/// What a format does, a row at a time. `Weights` holds a pointer to one, so that nothing above it
/// is a template, and a program carries only the formats that its factories name.
struct FormatTable {
  FormatInfo info;
  /// Magnitudes from here up would overflow a scale.
  float quantize_limit;

  /// The first block of a file's row that has a number that is not finite, or SIZE_MAX.
  size_t (*find_non_finite)(const std::byte* file_row, size_t cols);
  void (*pack_row)(const std::byte* file_row, const Panels& panels, size_t row);
  void (*quantize_row)(const float* values, const QuantizeKernels& kernels, const Panels& panels,
                       size_t row);
  void (*unpack_row)(const Panels& panels, size_t row, std::byte* file_row);
  void (*dequantize_row)(const Panels& panels, size_t row, float* out);
  /// The reference tier's sum for each row of `a`, which is quantized, before any row scale.
  /// Each is null for the formats that lack its kind of activations.
  using Sums = void (*)(const Panels& panels, size_t row, const Rows<float>& a, float* sums);
  Sums int8_sums = nullptr;
  Sums int8_row_sums = nullptr;
  const FloatProductKernels& (*kernels)(Isa isa);
};

/// Rows of a block of packed bytes, which it may own. The block has the panels and then, as the
/// format needs, a scale a row, a pair term a row, and a line that starts with the largest scale.
class PackedMatrix {
 public:
  QKERN_MEMBER PackedMatrix() = default;

  /// Borrows the bytes_needed at `memory`.
  QKERN_MEMBER PackedMatrix(const FormatTable& table, size_t rows, size_t cols, std::byte* memory)
      : table_(&table), memory_(memory, bytes_needed(table.info, rows, cols)) {
    const FormatInfo& info = table.info;
    const size_t stride = divide_up(cols, kGroupDepth) * info.group_bytes;
    const size_t count = divide_up(rows, kPanelRows);
    std::byte* const scales = memory + count * stride;
    panels_ = {
        memory,
        rows,
        cols,
        info.group_bytes,
        stride,
        info.row_scales && rows != 0 ? reinterpret_cast<float*>(scales) : nullptr,
        info.pair_terms ? reinterpret_cast<uint32_t*>(scales + count * kLineBytes) : nullptr};
  }

  /// Owns them.
  QKERN_MEMBER PackedMatrix(const FormatTable& table, size_t rows, size_t cols, Buffer memory)
      : PackedMatrix(table, rows, cols, memory.data()) {
    owner_ = std::move(memory);
  }

  QKERN_MEMBER PackedMatrix(const PackedMatrix& other)
      : table_(other.table_), panels_(other.panels_), memory_(other.memory_), owner_(other.owner_) {
    if (owner_.size() == 0) return;
    memory_ = {owner_.data(), owner_.size()};
    follow_copy(panels_.data, other);
    follow_copy(panels_.scales, other);
    follow_copy(panels_.pair_terms, other);
  }

  /// Leaves `other` with no rows.
  QKERN_MEMBER PackedMatrix(PackedMatrix&& other) noexcept
      : table_(other.table_),
        panels_(std::exchange(other.panels_, {})),
        memory_(std::exchange(other.memory_, {})),
        owner_(std::move(other.owner_)) {}

  /// If it throws, nothing has changed.
  QKERN_MEMBER PackedMatrix& operator=(const PackedMatrix& other) {
    return *this = PackedMatrix(other);
  }

  QKERN_MEMBER PackedMatrix& operator=(PackedMatrix&& source) noexcept {
    PackedMatrix other(std::move(source));
    table_ = other.table_;
    panels_ = other.panels_;
    memory_ = other.memory_;
    // `w = w.slice(...)` must not free what the slice reads.
    const bool borrows_from_this = other.owner_.size() == 0 && memory_.data() == owner_.data();
    if (!borrows_from_this) owner_ = std::move(other.owner_);
    return *this;
  }

  QKERN_MEMBER ~PackedMatrix() = default;

  [[nodiscard]] QKERN_MEMBER static size_t bytes_needed(const FormatInfo& info, size_t rows,
                                                        size_t cols) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(divide_up(cols, kGroupDepth), info.group_bytes, &bytes) ||
        __builtin_add_overflow(bytes, row_lines_bytes(info), &bytes) ||
        __builtin_mul_overflow(bytes, divide_up(rows, kPanelRows), &bytes) ||
        bytes > SIZE_MAX - kCacheLine - kLineBytes) {
      fail_in("bytes_needed",
              "rows * cols is %zu * %zu, which overflows; expected at most %zu bytes", rows, cols,
              SIZE_MAX);
    }
    return rows != 0 ? with_last_line(info, bytes) : 0;
  }

  /// Borrows `count` rows from `first`, which starts a panel.
  [[nodiscard]] QKERN_MEMBER PackedMatrix slice(size_t first, size_t count) const noexcept {
    PackedMatrix part;
    part.table_ = table_;
    part.panels_ = panels_.part(first, count);
    part.memory_ = memory_;
    return part;
  }

  /// Null only if it was made by default, and so has no rows.
  [[nodiscard]] QKERN_MEMBER const FormatTable* table() const noexcept { return table_; }
  [[nodiscard]] QKERN_MEMBER size_t rows() const noexcept { return panels_.rows; }
  [[nodiscard]] QKERN_MEMBER size_t cols() const noexcept { return panels_.cols; }
  [[nodiscard]] QKERN_MEMBER const Panels& panels() const noexcept { return panels_; }

  /// The bytes_needed for its own rows.
  [[nodiscard]] QKERN_MEMBER size_t own_bytes() const noexcept {
    if (rows() == 0) return 0;
    const FormatInfo& info = table_->info;
    return with_last_line(info,
                          divide_up(rows(), kPanelRows) * (panels_.stride + row_lines_bytes(info)));
  }

  /// The whole block, even of a slice.
  [[nodiscard]] QKERN_MEMBER std::span<std::byte> memory() const noexcept { return memory_; }

  /// Of the whole block, and so for a slice only a bound.
  [[nodiscard]] QKERN_MEMBER float largest_row_scale() const noexcept {
    return panels_.scales != nullptr ? read_unaligned<float>(last_line().data()) : 0;
  }

  QKERN_MEMBER void set_largest_row_scale(float scale) const noexcept {
    std::memset(last_line().data(), 0, kLineBytes);
    write_unaligned(last_line().data(), scale);
  }

 private:
  /// What a panel takes besides its blocks.
  QKERN_MEMBER static size_t row_lines_bytes(const FormatInfo& info) noexcept {
    return (size_t{info.row_scales} + size_t{info.pair_terms}) * kLineBytes;
  }

  QKERN_MEMBER static size_t with_last_line(const FormatInfo& info, size_t bytes) noexcept {
    return round_up(bytes, kCacheLine) + (info.row_scales ? kLineBytes : 0);
  }

  [[nodiscard]] QKERN_MEMBER std::span<std::byte> last_line() const noexcept {
    return memory_.last(kLineBytes);
  }

  template <class T>
  QKERN_MEMBER void follow_copy(T*& pointer, const PackedMatrix& original) const noexcept {
    if (pointer == nullptr) return;
    const auto offset = reinterpret_cast<std::byte*>(pointer) - original.memory_.data();
    pointer = reinterpret_cast<T*>(memory_.data() + offset);
  }

  const FormatTable* table_ = nullptr;
  Panels panels_{};
  std::span<std::byte> memory_;
  Buffer owner_;
};

}  // namespace QKERN_RELEASE

}  // namespace detail
}  // namespace qkern
