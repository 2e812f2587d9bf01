// The kernels for f32 activations, from the tier's shapes.

template <class Tiles, TileShape kShape>
inline constexpr Kernel<float> kFloatKernel =
    kernel_of<float, Tiles, kShape>(kIsa, Activations::f32, prepare_floats<PlainFloats>);

template <Float F, size_t kStepFetches, class Dot = FloatDot>
struct FloatFamily {
  template <size_t kPanels>
  using Tile = FloatTile<F, kPanels, kStepFetches, Dot>;
};

/// One tile may be alone with a strip, and must then fetch every line of the next.
template <Float F, TileShape kShape>
inline constexpr Kernel<float> kDirectFloatKernel =
    kFloatKernel<TilesOf<FloatFamily<F, sizeof(typename F::Bits)>, kShape.panels, kShape.wide_rows>,
                 kShape>;

template <class F, TileShape kShape>
constexpr Kernel<float> expanding_float_kernel() noexcept {
  Kernel<float> kernel =
      kFloatKernel<TilesOf<FloatFamily<Float32, 1>, kShape.panels, kShape.wide_rows>, kShape>;
  if constexpr (!std::is_same_v<F, Float32>) {
    kernel.expand = expand_to_floats<F>;
    kernel.expanded_panel_bytes = kShape.depth * kLineBytes;
  }
  return kernel;
}

template <Float F>
constexpr KernelSet<float> float_kernels() noexcept {
  return {kDirectFloatKernel<F, kFloatShapes.one_row>, kDirectFloatKernel<F, kFloatShapes.few_rows>,
          expanding_float_kernel<F, kFloatShapes.many_rows>()};
}

template <Quantized F>
constexpr KernelSet<float> float_kernels() noexcept {
  constexpr Kernel<float> kOneRow = kFloatKernel<DecodingTile<F>, kDecodingShapes.one_row>;
  if constexpr (Indirect<F>) {
    constexpr auto kOthers = expanding_float_kernel<F, from_two_rows(kDecodingShapes.many_rows)>();
    return {kOneRow, kOthers, kOthers};
  } else {
    return {kOneRow, kFloatKernel<DecodingTile<F>, kDecodingShapes.few_rows>,
            expanding_float_kernel<F, kDecodingShapes.many_rows>()};
  }
}
