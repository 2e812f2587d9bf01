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

/// `rows` outputs by `cols` inputs. It never changes, so threads may share it. A factory's memory
/// resource must outlive it; a copy goes to the default one.
class Weights {
 public:
  /// No rows, in the format f32.
  QKERN_MEMBER Weights() = default;
  QKERN_COPYABLE(Weights);

  /// Repacks the file_bytes(format, rows, cols) that a GGUF file holds, without loss.
  template <class Unused = void>
  [[nodiscard, gnu::always_inline]] QKERN_MEMBER static Weights from_bytes(
      Format format, std::span<const std::byte> data, std::size_t rows, std::size_t cols,
      Options options = {}, std::pmr::memory_resource* resource = nullptr) {
    const char* const name = "Weights::from_bytes";
    return Weights(detail::pack_bytes(
        {name, detail::table_of<Unused>(name, format), rows, cols, options, resource}, data));
  }

  /// Quantizes a row-major matrix.
  template <class Unused = void>
  [[nodiscard, gnu::always_inline]] QKERN_MEMBER static Weights from_f32(
      Format format, std::span<const float> w, std::size_t rows, std::size_t cols,
      Options options = {}, std::pmr::memory_resource* resource = nullptr) {
    const char* const name = "Weights::from_f32";
    return Weights(detail::pack_floats(
        {name, detail::table_of<Unused>(name, format), rows, cols, options, resource}, w));
  }

  /// The same two for a format known in advance, which is then the only one that is compiled.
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

  /// What memory_bytes() will be, and so the room to leave in an arena: a multiple of 64.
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

  /// The bytes held, with scales and padding.
  [[nodiscard]] QKERN_MEMBER std::size_t memory_bytes() const noexcept {
    return packed_.storage().size();
  }

  /// Writes the cols() values that the products use.
  QKERN_MEMBER void dequantize_row(std::size_t row, std::span<float> out) const {
    const detail::Checks check("dequantize_row");
    check.row_in_range(row, rows());
    out = check.at_least("out", out, cols());
    if (!out.empty()) packed_.table()->dequantize_row(packed_.panels(), row, out.data());
  }

  /// Writes what from_bytes would need to make these weights: its own input, byte for byte.
  QKERN_MEMBER void to_bytes(std::span<std::byte> out) const {
    packed_write("Weights::to_bytes", out);
  }

  // For the library's other headers; not part of the public interface.
  QKERN_MEMBER explicit Weights(detail::PackedMatrix packed) noexcept
      : packed_(std::move(packed)) {}
  [[nodiscard]] QKERN_MEMBER const detail::PackedMatrix& packed() const noexcept { return packed_; }
  QKERN_MEMBER void packed_write(const char* function, std::span<std::byte> out) const {
    out = detail::Checks(function).at_least("out", out, file_bytes(format(), rows(), cols()));
    if (out.empty()) return;
    const std::size_t row_bytes = out.size() / rows();
    for (std::size_t row = 0; row < rows(); ++row) {
      packed_.table()->unpack_row(packed_.panels(), row, out.data() + row * row_bytes);
    }
  }

 private:
  detail::PackedMatrix packed_;
};

}  // namespace qkern
