// The products of a tier that has a four-byte dot instruction. Beside what byte_dot.inl asks for,
// the tier gives its tiles' shape: kDotTileRows and kDotTilePanels.

#include "qkern/isa/shared/byte_dot.inl"
#include "qkern/isa/shared/dot_tiles.inl"
#include "qkern/isa/shared/row_dots.inl"

template <class Dot, class Input>
inline constexpr Kernel<Input> kTallDotKernel =
    dot_kernel<Dot, Input, kDotTileRows<typename Dot::Format>, kDotTilePanels>();

// Exact sums have no scale to change, so they stay in registers for a whole strip. A few rows wait
// on memory and want that strip in L1; many rows gain more from a long one.
inline constexpr ExactProductKernels kExactProduct{
    {.one_row = dot_kernel<ByteDot<RowInt8, 1024>, int8_t, 1>(),
     .tall = kTallDotKernel<ByteDot<RowInt8, 1024 / kDotTilePanels>, int8_t>,
     .taller = &kTallDotKernel<ByteDot<RowInt8, 1024>, int8_t>,
     .taller_rows = 2 * kDotTileRows<RowInt8> + 1},
    row_dots,
    finish_exact};

template <class Format>
inline constexpr FloatProductKernels kFloatProduct{
    kFloatKernels<Format>,
    {dot_kernel<ByteDot<Format>, float, 1>(), kTallDotKernel<ByteDot<Format>, float>},
    finish_floats};
