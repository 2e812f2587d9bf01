// The neon_i8mm tier: neon_dotprod plus usmmla, which multiplies 2x8 unsigned by 8x2 signed bytes.
// A single row would waste half of that, so it stays with sdot.
#pragma once

#include "qkern/isa/neon_dotprod/kernels.hpp"

#define QKERN_TARGET

namespace qkern::detail::inline QKERN_FLAGS::neon_i8mm {

using namespace neon_dotprod;

/// Groups as usmmla needs them: it takes the weights as stored, offset and all.
template <class Format>
struct MatrixDot : ByteDot<Format> {
  QKERN_INLINE static int32_t start(I32 totals) noexcept {
    return -Format::kOffset * sum_lanes(totals);
  }
};

/// Two rows' groups, interleaved 8 values at a time.
template <class Format>
struct GroupPair {
  int8_t values[Format::kLargestGroup / 8][2][8];
  float scales[2];
  int32_t starts[2];
};

template <class Format, class Input>
void prepare_pairs(const Input* a, size_t rows, size_t k, std::byte* out) noexcept {
  const size_t pairs = divide_up(rows, 2);
  for (size_t row = 0; row < 2 * pairs; ++row) {
    auto* pair = reinterpret_cast<GroupPair<Format>*>(out) + row / 2;
    for (size_t i = 0; i < k; i += Format::kLargestGroup, pair += pairs) {
      Group<MatrixDot<Format>> group{};
      if (row < rows) prepare_group(a + row * k + i, k - i, group);
      for (size_t step = 0; step < Format::kLargestGroup / 8; ++step) {
        std::memcpy(pair->values[step][row % 2], &group.planes[0][8 * step], 8);
      }
      pair->scales[row % 2] = group.scale;
      pair->starts[row % 2] = group.start;
    }
  }
}

/// The lanes are (column 0, row 0), (column 0, row 1), (column 1, row 0) and (column 1, row 1).
QKERN_INLINE I32 multiply_matrices(I32 sums, I32 weights, I32 values) noexcept {
  asm volatile(QKERN_ENABLE("i8mm") "usmmla %0.4s, %1.16b, %2.16b"
               : "+w"(sums)
               : "w"(weights), "w"(values));
  return sums;
}

/// Up to 12 rows by half a panel at a time: 24 sums.
template <class Format, class Sum>
struct MatrixTile {
  static constexpr size_t kVectors = 2;
  static constexpr size_t kStepBytes = 8 / Format::kWordDepth * kLineBytes;

  template <size_t kRows>
  static void run(const TileJob& job) noexcept {
    constexpr size_t kPairs = (kRows + 1) / 2;
    start_sums<2 * kPairs, kPanelVectors>(job);
    run_half<kPairs>(job, 0);
    run_half<kPairs>(job, kVectors);
  }

  template <size_t kPairs>
  [[gnu::noinline]] static void run_half(const TileJob& job, size_t first_vector) noexcept {
    const std::byte* const panel[1] = {job.weights};
    const std::byte* words = job.weights + first_vector * kVectorBytes;
    const auto* pairs = reinterpret_cast<const GroupPair<Format>*>(job.activations);
    Sum* const out = static_cast<Sum*>(job.sums) + first_vector * kLanes;
    Prefetcher<1, kBlockDepth / 8> prefetcher(job);

    for (size_t done = 0; done < job.depth; done += Format::kLargestGroup, pairs += kPairs) {
      const size_t steps = std::min(job.depth - done, Format::kLargestGroup) / 8;
      words += Format::kBlockHeaderBytes;

      I32 sums[kPairs][2 * kVectors];
      QKERN_UNROLL
      for (size_t p = 0; p < kPairs; ++p) {
        const int32x2_t starts = vld1_s32(pairs[p].starts);
        QKERN_UNROLL
        for (size_t c = 0; c < 2 * kVectors; ++c) sums[p][c] = pin(vcombine_s32(starts, starts));
      }

      QKERN_UNROLL_BY(1)
      for (size_t step = 0; step < steps; ++step, words += kStepBytes) {
        prefetcher.fetch();
        I32 columns[2 * kVectors];
        QKERN_UNROLL
        for (size_t v = 0; v < kVectors; ++v) {
          I32 first = load(words + v * kVectorBytes);
          I32 second;
          if constexpr (Format::kBits == 4) {
            second = nibble_quad(first, 1);
            first = nibble_quad(first, 0);
          } else {
            second = load(words + v * kVectorBytes + kLineBytes);
          }
          columns[2 * v] = vzip1q_s32(first, second);
          columns[2 * v + 1] = vzip2q_s32(first, second);
        }
        QKERN_UNROLL
        for (size_t p = 0; p < kPairs; ++p) {
          forget_loads();
          const auto values = load_as<I32>(pairs[p].values[step]);
          QKERN_UNROLL
          for (size_t c = 0; c < 2 * kVectors; ++c) {
            sums[p][c] = multiply_matrices(sums[p][c], columns[c], values);
          }
        }
      }

      QKERN_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        const F32 scales = Format::kBlockScales ? load_block_scales(panel, first_vector + v,
                                                                    Format::panel_bytes(done))
                                                : splat(1.0F);
        QKERN_UNROLL
        for (size_t p = 0; p < kPairs; ++p) {
          forget_loads();
          Sum* to = out + 2 * p * kBlockColumns + v * kLanes;
          const I32 left = sums[p][2 * v];
          const I32 right = sums[p][2 * v + 1];
          fold<Format>(to, vuzp1q_s32(left, right), pairs[p].scales[0], scales);
          fold<Format>(to + kBlockColumns, vuzp2q_s32(left, right), pairs[p].scales[1], scales);
        }
      }
    }
  }
};

template <class Format, class Input>
constexpr Kernel<Input> matrix_kernel() noexcept {
  using Sum = std::conditional_t<std::is_same_v<Input, float>, float, int32_t>;
  return {.rows = kMostTileRows,
          .columns = kPanelRows,
          .depth = kStripDepth<Format, 1>,
          .group_depth = Format::kLargestGroup,
          .group_bytes = sizeof(GroupPair<Format>) / 2,
          .row_multiple = 2,
          .prepare = prepare_pairs<Format, Input>,
          .tiles = tiles_up_to<MatrixTile<Format, Sum>, kMostTileRows>()};
}

inline constexpr ExactProductKernels kExactProduct{
    {neon_dotprod::kExactProduct.packed.one_row, matrix_kernel<RowInt8, int8_t>()},
    row_dots,
    finish_exact};

template <class Format>
inline constexpr FloatProductKernels kFloatProduct{
    kFloatKernels<Format>,
    {dot_kernel<ByteDot<Format>, float, 1>(), matrix_kernel<Format, float>()},
    finish_floats};

}  // namespace qkern::detail::inline QKERN_FLAGS::neon_i8mm

#undef QKERN_TARGET
