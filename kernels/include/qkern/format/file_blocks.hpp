// Reads and writes a block as a file stores it.
#pragma once

#include <cstring>

#include "qkern/format/description.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

template <Quantized F>
bool has_finite_scales(const std::byte* bytes) noexcept {
  using Scales = typename F::Scales;
  if constexpr (Scales::kHasMinimum) {
    if (!is_finite_half(read_unaligned<uint16_t>(bytes + Scales::kMinimumAt))) return false;
  }
  if constexpr (Scales::kType == ScaleType::power_of_two) {
    return Scales::read(bytes) != 0xff;  // the MX specification's NaN
  } else if constexpr (Scales::kType == ScaleType::small_float) {
    for (size_t span = 0; span < Block<F>::kSpans; ++span) {
      if (Scales::sub_of(Scales::SubCodes::read(bytes, span)) == -1) return false;  // 0xff: NaN
    }
    return true;
  } else {
    return is_finite_half(Scales::read(bytes));
  }
}

template <Quantized F>
void read_block(const std::byte* __restrict bytes, Block<F>& block) noexcept {
  using Scales = typename F::Scales;
  if constexpr (Indirect<F>) {
    block.codes.read(bytes);
  } else {
    QKERN_UNROLL
    for (size_t i = 0; i < F::kDepth; i += sizeof(SixteenCodes)) {
      write_unaligned(block.codes + i, F::Codes::read_sixteen(bytes, i));
    }
  }
  block.scale_bits = Scales::kScaleBytes != 0 ? Scales::read(bytes) : 0;
  if constexpr (Scales::kHasMinimum) {
    block.minimum_bits = read_unaligned<uint16_t>(bytes + Scales::kMinimumAt);
  }
  if constexpr (Scales::kHasSubScales) {
    QKERN_UNROLL
    for (size_t span = 0; span < Block<F>::kSpans; ++span) {
      block.sub_scales[span] =
          static_cast<int8_t>(Scales::sub_of(Scales::SubCodes::read(bytes, span)));
      if constexpr (Scales::kHasMinimum) {
        block.sub_minima[span] =
            static_cast<int8_t>(Scales::SubCodes::read(bytes, Block<F>::kSpans + span));
      }
    }
  }
}

template <Quantized F>
void write_block(const Block<F>& block, std::byte* bytes) noexcept {
  using Scales = typename F::Scales;
  std::memset(bytes, 0, F::kFileBytes);
  if constexpr (Indirect<F>) {
    block.codes.write(bytes);
  } else {
    for (size_t i = 0; i < F::kDepth; ++i) F::Codes::write(bytes, i, block.codes[i]);
  }
  if constexpr (Scales::kScaleBytes != 0) Scales::write(bytes, block.scale_bits);
  if constexpr (Scales::kHasMinimum) {
    write_unaligned(bytes + Scales::kMinimumAt, block.minimum_bits);
  }
  if constexpr (Scales::kHasSubScales) {
    for (size_t span = 0; span < Block<F>::kSpans; ++span) {
      Scales::SubCodes::write(bytes, span, Scales::code_of(block.sub_scales[span]));
      if constexpr (Scales::kHasMinimum) {
        Scales::SubCodes::write(bytes, Block<F>::kSpans + span, block.sub_minima[span]);
      }
    }
  }
}

}  // namespace qkern::detail::inline QKERN_FLAGS
