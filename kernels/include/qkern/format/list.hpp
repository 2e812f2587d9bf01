// The one list of formats. The enumeration, the kernels, the tests and the benchmarks follow it.
#pragma once

#include <array>

#include "qkern/base/packed_matrix.hpp"
#include "qkern/format/floats.hpp"
#include "qkern/format/iq1_m.hpp"
#include "qkern/format/iq1_s.hpp"
#include "qkern/format/iq2_s.hpp"
#include "qkern/format/iq2_xs.hpp"
#include "qkern/format/iq2_xxs.hpp"
#include "qkern/format/iq3_s.hpp"
#include "qkern/format/iq3_xxs.hpp"
#include "qkern/format/iq4_nl.hpp"
#include "qkern/format/iq4_xs.hpp"
#include "qkern/format/mxfp4.hpp"
#include "qkern/format/nvfp4.hpp"
#include "qkern/format/packing.hpp"
#include "qkern/format/q1_0.hpp"
#include "qkern/format/q2_0.hpp"
#include "qkern/format/q2_k.hpp"
#include "qkern/format/q3_k.hpp"
#include "qkern/format/q4_0.hpp"
#include "qkern/format/q4_1.hpp"
#include "qkern/format/q4_k.hpp"
#include "qkern/format/q5_0.hpp"
#include "qkern/format/q5_1.hpp"
#include "qkern/format/q5_k.hpp"
#include "qkern/format/q6_k.hpp"
#include "qkern/format/q8_0.hpp"
#include "qkern/format/row_int4.hpp"
#include "qkern/format/row_int8.hpp"
#include "qkern/format/tq1_0.hpp"
#include "qkern/format/tq2_0.hpp"

// Calls ENTRY(name, description) for each. A new one goes last, so that the others keep their
// numbers.
#define QKERN_FORMATS(ENTRY) \
  ENTRY(f32, Float32)        \
  ENTRY(f16, Float16)        \
  ENTRY(bf16, BFloat16)      \
  ENTRY(q8_0, Q8_0)          \
  ENTRY(q4_0, Q4_0)          \
  ENTRY(q4_1, Q4_1)          \
  ENTRY(q5_0, Q5_0)          \
  ENTRY(q5_1, Q5_1)          \
  ENTRY(q2_k, Q2_K)          \
  ENTRY(q3_k, Q3_K)          \
  ENTRY(q4_k, Q4_K)          \
  ENTRY(q5_k, Q5_K)          \
  ENTRY(q6_k, Q6_K)          \
  ENTRY(iq4_nl, IQ4_NL)      \
  ENTRY(iq4_xs, IQ4_XS)      \
  ENTRY(mxfp4, MXFP4)        \
  ENTRY(row_int8, RowInt8)   \
  ENTRY(row_int4, RowInt4)   \
  ENTRY(iq1_s, IQ1_S)        \
  ENTRY(iq1_m, IQ1_M)        \
  ENTRY(iq2_xxs, IQ2_XXS)    \
  ENTRY(iq2_xs, IQ2_XS)      \
  ENTRY(iq2_s, IQ2_S)        \
  ENTRY(iq3_xxs, IQ3_XXS)    \
  ENTRY(iq3_s, IQ3_S)        \
  ENTRY(tq1_0, TQ1_0)        \
  ENTRY(tq2_0, TQ2_0)        \
  ENTRY(nvfp4, NVFP4)        \
  ENTRY(q1_0, Q1_0)          \
  ENTRY(q2_0, Q2_0)          \
  ENTRY(f8_e4m3, F8_E4M3)

namespace qkern {

#define QKERN_ENUMERATOR(name, Description) name,
enum class Format { QKERN_FORMATS(QKERN_ENUMERATOR) };
#undef QKERN_ENUMERATOR

#define QKERN_ELEMENT(name, Description) Format::name,
QKERN_VERSIONED inline constexpr std::array all_formats = {QKERN_FORMATS(QKERN_ELEMENT)};
#undef QKERN_ELEMENT

namespace detail::inline QKERN_FLAGS {

template <Format kFormat>
struct Described;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define QKERN_DESCRIBED(name, Description) \
  template <>                              \
  struct Described<Format::name> {         \
    using Type = Description;              \
  };
// NOLINTEND(bugprone-macro-parentheses)
QKERN_FORMATS(QKERN_DESCRIBED)
#undef QKERN_DESCRIBED

template <class F>
constexpr FormatInfo info_of(Format format, std::string_view name) noexcept {
  FormatInfo info{
      format, name, F::kGgufType, Float<F>, 1, 0, 0, RowScaled<F>, format == Format::row_int8};
  if constexpr (Float<F>) {
    info.file_bits = 8 * sizeof(typename F::Bits);
    info.group_bytes = kGroupDepth * kFloatLineBytes<F>;
    info.is_bf16 = format == Format::bf16;
  } else {
    info.group_bytes = PackedBlock<F>::kBytes / PackedBlock<F>::kGroups;
    info.sum_scale = 1 / kScaleLift<F>;
    if constexpr (RowScaled<F>) {
      info.file_bits = F::Codes::kBits;
    } else {
      info.block_depth = F::kDepth;
      info.file_bits = 8 * F::kFileBytes;
    }
  }
  return info;
}

#define QKERN_INFO(name, Description) info_of<Description>(Format::name, #name),
inline constexpr FormatInfo kFormatInfos[] = {QKERN_FORMATS(QKERN_INFO)};
#undef QKERN_INFO

}  // namespace detail::inline QKERN_FLAGS
}  // namespace qkern
