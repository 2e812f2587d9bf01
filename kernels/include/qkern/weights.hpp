// A matrix of weights in any format, packed once for every tier's kernels.
#pragma once

#include <cstddef>
#include <memory_resource>
#include <span>
#include <utility>

#include "qkern/base/entries.hpp"
#include "qkern/format.hpp"
#include "qkern/options.hpp"

#if !defined(QKERN_COMPILED)
#include "qkern/impl/weights.hpp"
#endif

namespace qkern {
namespace detail::inline QKERN_FLAGS {

/// Always inlined, so that for a constant the optimizer drops the other formats' kernels. It is a
/// template so that only a file that calls it compiles them.
template <class Unused>
[[gnu::always_inline]] inline const FormatTable& table_of(const char* function, Format format) {
#define QKERN_MATCH(name, Description) \
  if (format == Format::name) return format_table<Format::name>();
  QKERN_FORMATS(QKERN_MATCH)
#undef QKERN_MATCH
  fail_for_format(function, format);
}

}  // namespace detail::inline QKERN_FLAGS

/// `rows` outputs by `cols` inputs. It never changes, so threads may share it. It owns its memory
/// or borrows it: a copy of an owner goes to the default resource, and one of a borrower borrows.
/// The resource or the borrowed memory must outlive it.
class QKERN_VERSIONED Weights {
 public:
  /// No rows, in the format f32.
  QKERN_MEMBER Weights() = default;
  QKERN_COPYABLE(Weights);

  /// Repacks `data`, the file_bytes(format, rows, cols) that a GGUF file holds, without loss, into
  /// memory from `resource`. Throws std::invalid_argument if `data` is short or has a number that
  /// is not finite, or `cols` is not in whole blocks.
  template <class Unused = void>
  [[nodiscard, gnu::always_inline]] QKERN_MEMBER static Weights from_bytes(
      Format format, std::span<const std::byte> data, std::size_t rows, std::size_t cols,
      Options options = {}, std::pmr::memory_resource* resource = nullptr) {
    const char* const name = "Weights::from_bytes";
    return Weights(detail::pack_bytes(
        {name, detail::table_of<Unused>(name, format), rows, cols, options, resource}, data));
  }

  /// Quantizes w[rows, cols] into memory from `resource`. Throws std::invalid_argument if `w` is
  /// short, has a value that is not finite or too large for the format, or overlaps that memory, or
  /// if `cols` is not in whole blocks.
  template <class Unused = void>
  [[nodiscard, gnu::always_inline]] QKERN_MEMBER static Weights from_f32(
      Format format, std::span<const float> w, std::size_t rows, std::size_t cols,
      Options options = {}, std::pmr::memory_resource* resource = nullptr) {
    const char* const name = "Weights::from_f32";
    return Weights(detail::pack_floats(
        {name, detail::table_of<Unused>(name, format), rows, cols, options, resource}, w));
  }

  /// As from_bytes, but into `memory`, which the result borrows: bytes_needed long, and aligned on
  /// 64 bytes. `file` may lie within it. Also throws std::invalid_argument for other `memory`.
  template <class Unused = void>
  [[gnu::always_inline]] QKERN_MEMBER static Weights pack_into(Format format,
                                                               std::span<const std::byte> file,
                                                               std::size_t rows, std::size_t cols,
                                                               std::span<std::byte> memory,
                                                               Options options = {}) {
    const char* const name = "Weights::pack_into";
    return Weights(detail::pack_bytes(
        {name, detail::table_of<Unused>(name, format), rows, cols, options, nullptr, memory},
        file));
  }

  /// Borrows `memory`, which pack_into wrote for the same `format`, `rows` and `cols`. Throws
  /// std::invalid_argument if it is short or not aligned, or `cols` is not in whole blocks.
  template <class Unused = void>
  [[nodiscard, gnu::always_inline]] QKERN_MEMBER static Weights view(
      Format format, std::span<const std::byte> memory, std::size_t rows, std::size_t cols) {
    return view_of(detail::table_of<Unused>("Weights::view", format), memory, rows, cols);
  }

  /// The same four for a format known in advance, which is then the only one that is compiled.
  template <Format kFormat>
  [[nodiscard]] QKERN_MEMBER static Weights from_bytes(
      std::span<const std::byte> data, std::size_t rows, std::size_t cols, Options options = {},
      std::pmr::memory_resource* resource = nullptr) {
    const char* const name = "Weights::from_bytes";
    return Weights(detail::pack_bytes(
        {name, detail::format_table<kFormat>(), rows, cols, options, resource}, data));
  }

  template <Format kFormat>
  [[nodiscard]] QKERN_MEMBER static Weights from_f32(
      std::span<const float> w, std::size_t rows, std::size_t cols, Options options = {},
      std::pmr::memory_resource* resource = nullptr) {
    const char* const name = "Weights::from_f32";
    return Weights(detail::pack_floats(
        {name, detail::format_table<kFormat>(), rows, cols, options, resource}, w));
  }

  template <Format kFormat>
  QKERN_MEMBER static Weights pack_into(std::span<const std::byte> file, std::size_t rows,
                                        std::size_t cols, std::span<std::byte> memory,
                                        Options options = {}) {
    const char* const name = "Weights::pack_into";
    return Weights(detail::pack_bytes(
        {name, detail::format_table<kFormat>(), rows, cols, options, nullptr, memory}, file));
  }

  template <Format kFormat>
  [[nodiscard]] QKERN_MEMBER static Weights view(std::span<const std::byte> memory,
                                                 std::size_t rows, std::size_t cols) {
    return view_of(detail::format_table<kFormat>(), memory, rows, cols);
  }

  /// Borrows `count` rows from `first_row`. Throws std::invalid_argument unless `first_row` is a
  /// multiple of 16 and the rows exist.
  [[nodiscard]] QKERN_MEMBER Weights slice(std::size_t first_row, std::size_t count) const& {
    const char* const name = "Weights::slice";
    if (first_row % detail::kPanelRows != 0) {
      detail::fail_in(name, "first_row is %zu, expected a multiple of 16", first_row);
    }
    if (first_row > rows() || count > rows() - first_row) {
      detail::fail_in(name,
                      "first_row is %zu and rows %zu, expected them within the weights' %zu rows",
                      first_row, count, rows());
    }
    return Weights(packed_.slice(first_row, count));
  }
  [[nodiscard]] Weights slice(std::size_t first_row, std::size_t count) const&& = delete;

  /// The memory that `rows` by `cols` take in `format`: a multiple of 64. Throws
  /// std::invalid_argument if that overflows, or `cols` is not in whole blocks.
  [[nodiscard]] QKERN_MEMBER static std::size_t bytes_needed(Format format, std::size_t rows,
                                                             std::size_t cols) {
    const detail::FormatInfo& info = detail::checked_info("bytes_needed", format);
    detail::Checks("bytes_needed").whole_blocks(info, cols);
    return detail::PackedMatrix::bytes_needed(info, rows, cols);
  }

  [[nodiscard]] QKERN_MEMBER Format format() const noexcept {
    return packed_.table() != nullptr ? packed_.table()->info.format : Format::f32;
  }
  [[nodiscard]] QKERN_MEMBER std::size_t rows() const noexcept { return packed_.rows(); }
  [[nodiscard]] QKERN_MEMBER std::size_t cols() const noexcept { return packed_.cols(); }

  /// The bytes that its rows take, with scales and padding.
  [[nodiscard]] QKERN_MEMBER std::size_t memory_bytes() const noexcept {
    return packed_.own_bytes();
  }

  /// Writes to `out` the cols() values of `row` that the products use. Throws std::invalid_argument
  /// if there is no such row or `out` is short.
  QKERN_MEMBER void dequantize_row(std::size_t row, std::span<float> out) const {
    const detail::Checks check("dequantize_row");
    check.row_in_range(row, rows());
    out = check.at_least("out", out, cols());
    if (!out.empty()) packed_.table()->dequantize_row(packed_.panels(), row, out.data());
  }

  /// Writes to `out` what from_bytes would need to make these weights: its own input, byte for
  /// byte. Throws std::invalid_argument if `out` is shorter than file_bytes or overlaps them.
  QKERN_MEMBER void to_bytes(std::span<std::byte> out) const {
    packed_write("Weights::to_bytes", out);
  }

  // For the library's other headers; not part of the public interface.
  QKERN_MEMBER explicit Weights(detail::PackedMatrix packed) noexcept
      : packed_(std::move(packed)) {}
  [[nodiscard]] QKERN_MEMBER const detail::PackedMatrix& packed() const noexcept { return packed_; }
  QKERN_MEMBER void packed_write(const char* function, std::span<std::byte> out) const {
    out = detail::Checks(function).at_least("out", out, file_bytes(format(), rows(), cols()));
    detail::Checks(function).apart("out", out, "the weights", packed_.memory());
    if (out.empty()) return;
    const std::size_t row_bytes = out.size() / rows();
    for (std::size_t row = 0; row < rows(); ++row) {
      packed_.table()->unpack_row(packed_.panels(), row, out.data() + row * row_bytes);
    }
  }

 private:
  QKERN_MEMBER static Weights view_of(const detail::FormatTable& table,
                                      std::span<const std::byte> memory, std::size_t rows,
                                      std::size_t cols) {
    const detail::Checks check("Weights::view");
    check.whole_blocks(table.info, cols);
    const std::size_t bytes = detail::PackedMatrix::bytes_needed(table.info, rows, cols);
    // Only packing writes through a matrix.
    auto* const start =
        const_cast<std::byte*>(check.memory(memory, bytes, detail::kCacheLine).data());
    return Weights({table, rows, cols, start});
  }

  detail::PackedMatrix packed_;
};

}  // namespace qkern
