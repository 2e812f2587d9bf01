// The amx tier: avx512_vnni plus Intel's matrix unit, for many rows. The unit has eight *matrix
// registers* of up to 16 rows by 64 bytes. One of weights is 16 lines of a panel, as they lie.
#pragma once

#include "qkern/isa/avx512_vnni/tier.hpp"

#define QKERN_TARGET QKERN_AVX512_VNNI_TARGET

namespace qkern::detail::inline QKERN_FLAGS::amx {

using namespace avx512_vnni;

inline constexpr Isa kIsa = Isa::amx;
inline constexpr size_t kMatrixRows = 16;

// Registers 0 to 3 hold sums, 4 activations, and 5 to 7 weights.
inline constexpr int kActivationRegister = 4;
inline constexpr int kWeightRegisters = 5;
inline constexpr int kMatrixRegisters = 8;

/// What ldtilecfg reads.
struct MatrixShapes {
  uint8_t palette;  ///< 0: the unit is not in use
  uint8_t reserved[15];
  uint16_t row_bytes[16];
  uint8_t rows[16];
};
static_assert(sizeof(MatrixShapes) == sizeof(SavedState));

/// Kernel::enter. The shapes belong to the thread, and ggml for one sets its own only once, so they
/// are put back afterwards.
inline void enter(size_t rows, SavedState& saved) noexcept {
  MatrixShapes shapes{.palette = 1, .reserved = {}, .row_bytes = {}, .rows = {}};
  for (int i = 0; i < kMatrixRegisters; ++i) {
    shapes.row_bytes[i] = kLineBytes;
    shapes.rows[i] = static_cast<uint8_t>(i < kWeightRegisters ? rows : kMatrixRows);
  }
  asm volatile("sttilecfg %0" : "=m"(saved));
  asm volatile("ldtilecfg %0" : : "m"(shapes));
}

/// Kernel::leave.
inline void leave(const SavedState& saved) noexcept {
  asm volatile("ldtilecfg %0" : : "m"(saved));  // palette 0 releases the unit
}

template <int kRegister>
QKERN_INLINE void clear_matrix() noexcept {
  asm volatile("tilezero {%%|}tmm%c0" : : "i"(kRegister));
}

template <int kRegister>
QKERN_INLINE void load_matrix(const void* from, size_t stride) noexcept {
  asm volatile("tileloadd {(%0,%1,1), %%tmm%c2|tmm%c2, [%0+%1*1]}"
               :
               : "r"(from), "r"(stride), "i"(kRegister)
               : "memory");
}

/// The same for what is read only once, and should not push the weights out of L1.
template <int kRegister>
QKERN_INLINE void stream_matrix(const void* from, size_t stride) noexcept {
  asm volatile("tileloaddt1 {(%0,%1,1), %%tmm%c2|tmm%c2, [%0+%1*1]}"
               :
               : "r"(from), "r"(stride), "i"(kRegister)
               : "memory");
}

/// A register of sums, a vector a row.
struct alignas(kLineBytes) MatrixSums {
  template <int kRegister>
  QKERN_INLINE void take() noexcept {
    asm volatile("tilestored {%%tmm%c3, (%1,%2,1)|[%1+%2*1], tmm%c3}"
                 : "=m"(*this)
                 : "r"(this), "r"(kLineBytes), "i"(kRegister));
  }

  I32 rows[kMatrixRows];
};

/// Signed bytes of activations by unsigned bytes of weights.
struct MatrixByteDot {
  template <int kSums, int kActivations, int kWeights>
  QKERN_INLINE static void accumulate() noexcept {
    asm volatile("tdpbsud {%%tmm%c2, %%tmm%c1, %%tmm%c0|tmm%c0, tmm%c1, tmm%c2}"
                 :
                 : "i"(kSums), "i"(kActivations), "i"(kWeights));
  }
};

/// Subnormal numbers count as zero.
struct MatrixBf16Dot {
  template <int kSums, int kActivations, int kWeights>
  QKERN_INLINE static void accumulate() noexcept {
    asm volatile("tdpbf16ps {%%tmm%c2, %%tmm%c1, %%tmm%c0|tmm%c0, tmm%c1, tmm%c2}"
                 :
                 : "i"(kSums), "i"(kActivations), "i"(kWeights));
  }
};

inline constexpr TileShape kExactMatrixShape{
    .from_rows = 7, .rows = kMatrixRows, .panels = 4, .depth = 512};
inline constexpr TileShape kBf16MatrixShape{
    .from_rows = 5, .rows = kMatrixRows, .panels = 4, .depth = 256};

}  // namespace qkern::detail::inline QKERN_FLAGS::amx

#undef QKERN_TARGET
