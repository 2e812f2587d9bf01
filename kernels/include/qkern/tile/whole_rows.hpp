// Activations::int8_row. With one scale a row, the tiles have nothing to scale along k. So these
// are the kernels of an exact product, behind a step that quantizes their activations.
#pragma once

#include "qkern/tile/prerequisites.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// A tier's exact kernels for weights in format F.
template <class Tier, RowScaled F>
inline constexpr KernelSet<int8_t> kWholeKernels = Tier::template whole<F>(Tier::exact().packed);

/// Kernel::prepare.
template <class Tier, RowScaled F, Tiles kTiles>
void prepare_whole_rows(const Rows<float>& rows, std::byte* out) noexcept {
  constexpr Kernel<int8_t> kExact = kWholeKernels<Tier, F>[kTiles];
  constexpr QuantizeKernels kQuantize = Tier::kQuantizeKernels;
  constexpr size_t kStep = std::max<size_t>(kExact.piece_depth, 512);

  Scale scales[kExact.rows];
  for (size_t r = 0; r < rows.count; ++r) {
    scales[r] =
        reference::activation_scale(kQuantize.largest_magnitude(rows.row(r).values, rows.depth));
  }
  const size_t piece_bytes = round_up(rows.count, kExact.row_multiple) * kExact.piece_bytes;
  for (size_t first = 0; first < rows.depth; first += kStep) {
    const size_t depth = std::min(kStep, rows.depth - first);
    int8_t values[kExact.rows][kStep];
    for (size_t r = 0; r < rows.count; ++r) {
      if (is_finite(scales[r].scale)) {
        kQuantize.to_int8(rows.row(r).values + first, depth, scales[r].inverse, values[r]);
      } else {
        std::memset(values[r], 0, depth);
      }
    }
    kExact.prepare({values[0], rows.count, depth, kStep}, out);
    out += divide_up(depth, kExact.piece_depth) * piece_bytes;
  }
  for (size_t r = 0; r < rows.count; ++r) write_unaligned(out + r * sizeof(float), scales[r].scale);
}

template <class Tier, RowScaled F, Tiles kTiles>
constexpr Kernel<float> int8_row_kernel() noexcept {
  Kernel<float> kernel{{kWholeKernels<Tier, F>[kTiles]}, prepare_whole_rows<Tier, F, kTiles>};
  kernel.activations = Activations::int8_row;
  kernel.scales_rows = true;
  return kernel;
}

template <class Tier, RowScaled F>
constexpr KernelSet<float> int8_row_kernels() noexcept {
  return {int8_row_kernel<Tier, F, Tiles::one_row>(), int8_row_kernel<Tier, F, Tiles::few_rows>(),
          int8_row_kernel<Tier, F, Tiles::many_rows>()};
}

}  // namespace qkern::detail::inline QKERN_FLAGS
