// The kernels for f32 activations, from the tier's shapes.

template <class Tiles, TileShape kShape>
inline constexpr Kernel<float> kFloatKernel = kernel_of<float, Tiles, kShape>(kIsa,
                                                                              Activations::f32,
                                                                              prepare_floats);

template <Float F, size_t kPanels>
using FloatTiles =
    std::conditional_t<(kPanels > 2), WideOrNarrow<FloatTile<F, kPanels>, FloatTile<F, 1>, kPanels>,
                       FloatTile<F, kPanels>>;

template <class F, TileShape kShape>
constexpr Kernel<float> expanding_float_kernel() noexcept {
  Kernel<float> kernel = kFloatKernel<FloatTiles<Float32, kShape.panels>, kShape>;
  if constexpr (!std::is_same_v<F, Float32>) {
    kernel.expand = expand_to_floats<F>;
    kernel.expanded_panel_bytes = kShape.depth * kLineBytes;
  }
  return kernel;
}

template <Float F>
constexpr KernelSet<float> float_kernels() noexcept {
  return {kFloatKernel<FloatTiles<F, kFloatShapes.one_row.panels>, kFloatShapes.one_row>,
          kFloatKernel<FloatTiles<F, kFloatShapes.few_rows.panels>, kFloatShapes.few_rows>,
          expanding_float_kernel<F, kFloatShapes.many_rows>()};
}

template <Quantized F>
constexpr KernelSet<float> float_kernels() noexcept {
  return {kFloatKernel<DecodingTile<F>, kDecodingShapes.one_row>,
          kFloatKernel<DecodingTile<F>, kDecodingShapes.few_rows>,
          expanding_float_kernel<F, kDecodingShapes.many_rows>()};
}
