// The formats of weights, their names and their sizes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "qkern/base/checks.hpp"
#include "qkern/format/list.hpp"

namespace qkern {
namespace detail::inline QKERN_FLAGS {

[[noreturn]] inline void fail_for_format(const char* function, Format format) {
  fail_in(function, "format is %d, expected one of all_formats", static_cast<int>(format));
}

constexpr const FormatInfo& checked_info(const char* function, Format format) {
  if (static_cast<size_t>(format) >= all_formats.size()) fail_for_format(function, format);
  return kFormatInfos[static_cast<size_t>(format)];
}

}  // namespace detail::inline QKERN_FLAGS

inline namespace QKERN_FLAGS {

/// The enumerator's name, or "unknown" for a `format` that is not in all_formats.
constexpr std::string_view format_name(Format format) noexcept {
  const auto index = static_cast<std::size_t>(format);
  return index < all_formats.size() ? detail::kFormatInfos[index].name : "unknown";
}

/// The format of that `name`, in any letter case, if there is one.
constexpr std::optional<Format> parse_format(std::string_view name) noexcept {
  const auto matches = [](char given, char lower) {
    return (given >= 'A' && given <= 'Z' ? given - 'A' + 'a' : given) == lower;
  };
  for (const detail::FormatInfo& info : detail::kFormatInfos) {
    if (std::equal(name.begin(), name.end(), info.name.begin(), info.name.end(), matches)) {
      return info.format;
    }
  }
  return std::nullopt;
}

/// The format that a GGUF file numbers `type`, if qkern has it.
constexpr std::optional<Format> format_of_gguf_type(std::uint32_t type) noexcept {
  for (const detail::FormatInfo& info : detail::kFormatInfos) {
    if (std::int64_t{info.gguf_type} == type) return info.format;
  }
  return std::nullopt;
}

/// Whether `format` is f32, f16, bf16 or f8_e4m3. Throws std::invalid_argument if it is not in
/// all_formats.
constexpr bool is_float(Format format) {
  return detail::checked_info("is_float", format).is_float;
}

/// What a product with these options makes of its activations, for weights of `format` with `cols`
/// columns: `options.activations`, or the next more exact kind if the format or the tier lacks it.
/// Throws std::invalid_argument for a format or options that `matmul` would refuse.
inline Activations activations_used(Format format, std::size_t cols, Options options) {
  constexpr const char* kFunction = "activations_used";
  options = detail::Checks(kFunction).shared_options(options);
  return detail::choose_activations(detail::checked_info(kFunction, format), cols,
                                    options.activations, options.isa);
}

/// What `cols` must be a multiple of in `format`. Throws as is_float does.
constexpr std::size_t block_depth(Format format) {
  return detail::checked_info("block_depth", format).block_depth;
}

/// What Weights::from_bytes reads for `rows` by `cols` in `format`. Throws std::invalid_argument if
/// that overflows, or `cols` is not in whole blocks.
inline std::size_t file_bytes(Format format, std::size_t rows, std::size_t cols) {
  return detail::Checks("file_bytes")
      .file_bytes(detail::checked_info("file_bytes", format), rows, cols);
}

}  // namespace QKERN_FLAGS
}  // namespace qkern
