// The products of a tier that has a four-byte dot instruction. Beside what byte_dot.inl asks for,
// the tier gives its tiles' shapes: kDotTileRows, kDotTilePanels and kOneRowPanels.

#include "qkern/isa/shared/byte_dot.inl"
#include "qkern/isa/shared/dot_tiles.inl"
#include "qkern/isa/shared/row_dots.inl"

template <class Format, class Input>
inline constexpr KernelPair<Input> kDotKernels{
    dot_kernel<ByteDot<Format>, Input, 1, kOneRowPanels>(),
    dot_kernel<ByteDot<Format>, Input, kDotTileRows<Format>, kDotTilePanels>()};

inline constexpr ExactProductKernels kExactProduct{kDotKernels<RowInt8, int8_t>, row_dots,
                                                   finish_exact};

template <class Format>
inline constexpr FloatProductKernels kFloatProduct{kFloatKernels<Format>,
                                                   kDotKernels<Format, float>, finish_floats};
