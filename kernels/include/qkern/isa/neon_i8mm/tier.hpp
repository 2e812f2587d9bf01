// The neon_i8mm tier: neon_dotprod plus usmmla, which multiplies 2x8 unsigned by 8x2 signed bytes.
// A single row would waste half of that, so short tiles stay with sdot.
#pragma once

#include "qkern/isa/neon_dotprod/tier.hpp"

#define QKERN_TARGET

namespace qkern::detail::inline QKERN_FLAGS::neon_i8mm {

using namespace neon_dotprod;

inline constexpr Isa kIsa = Isa::neon_i8mm;

/// Two rows by the four columns of a vector.
struct MatrixSums {
  I32 left;   ///< (column 0, row 0), (column 0, row 1), (column 1, row 0), (column 1, row 1)
  I32 right;  ///< the same for columns 2 and 3
};

/// Two quads of weights at a time, by the same two of two rows. See tile/matrix_tiles.inl.
struct MatrixDot : ByteDot<false> {
  template <class Operands>
  static constexpr bool kExactFor = Operands::kDepth <= kLargestInt32Depth;

  QKERN_INLINE static MatrixSums columns(I32 first_quad, I32 second_quad) noexcept {
    return {vzip1q_s32(first_quad, second_quad), vzip2q_s32(first_quad, second_quad)};
  }

  QKERN_INLINE static MatrixSums start(const int32_t (&starts)[2]) noexcept {
    const int32x2_t both = vld1_s32(starts);
    return {pin(vcombine_s32(both, both)), pin(vcombine_s32(both, both))};
  }

  QKERN_INLINE static void accumulate(MatrixSums& sums, const MatrixSums& w, I32 a) noexcept {
    multiply_add(sums.left, w.left, a);
    multiply_add(sums.right, w.right, a);
  }

  QKERN_INLINE static I32 total(const MatrixSums& sums, size_t row) noexcept {
    return row == 0 ? vuzp1q_s32(sums.left, sums.right) : vuzp2q_s32(sums.left, sums.right);
  }

 private:
  QKERN_INLINE static void multiply_add(I32& sums, I32 w, I32 a) noexcept {
    asm volatile(QKERN_ENABLE("i8mm") "usmmla %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(w), "w"(a));
  }
};

// Twelve rows by half a panel are 24 sums.
inline constexpr TileShape kScaledMatrixShape{
    .from_rows = 5, .rows = 12, .panels = 1, .depth = 1024};
inline constexpr TileShape kExactMatrixShape{
    .from_rows = 2, .rows = 12, .panels = 1, .depth = 1024};

}  // namespace qkern::detail::inline QKERN_FLAGS::neon_i8mm

#undef QKERN_TARGET
