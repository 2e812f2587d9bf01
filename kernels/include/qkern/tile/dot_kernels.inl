// The kernels for int8 activations, from the tier's dots and shapes.

template <class Strip, TileShape kShape>
using ScaledTiles = TilesOf<kShape.panels, ScaledTile<Strip, kShape.panels, kShape.step_quads>,
                            ScaledTile<Strip, 1, kShape.step_quads>>;

template <Quantized F, TileShape kShape>
constexpr Kernel<float> direct_kernel() noexcept {
  using Dot = DirectDot<OperandsOf<F>>;
  static_assert(kShape.step_quads == kGroupQuads, "each quad is decoded in a way of its own");
  Kernel<float> kernel = kernel_of<float, ScaledTiles<PackedStrip<Dot, F>, kShape>, kShape>(
      kIsa, Activations::int8, GroupWriter<Dot, OperandsOf<F>>::prepare);
  // Four multiply-adds a group, each waiting for the last, are slower than memory.
  kernel.narrows = kShape.panels > 2 && !(SchemeOf<F>::kSpans > 1 && SchemeOf<F>::kHasMinimum);
  return kernel;
}

template <Quantized F, TileShape kShape>
constexpr Kernel<float> expanding_kernel() noexcept {
  using Dot = ExpandedDot<OperandsOf<F>>;
  using Strip = ExpandedStrip<Dot, SchemeOf<F>>;
  Kernel<float> kernel = kernel_of<float, ScaledTiles<Strip, kShape>, kShape>(
      kIsa, Activations::int8, GroupWriter<Dot, OperandsOf<F>>::prepare);
  kernel.expand = Strip::template expand<F>;
  kernel.expanded_panel_bytes = kShape.depth / kGroupDepth * Strip::kBytes;
  return kernel;
}

/// All of a tier's kernels, each family apart, so that a program carries only those that it calls.
struct Kernels {
  template <Quantized F>
  static constexpr KernelSet<float> int8() noexcept {
    using Operands = OperandsOf<F>;
    return {direct_kernel<F, kScaledShapes<Operands>.one_row>(),
            direct_kernel<F, kScaledShapes<Operands>.few_rows>(),
            expanding_kernel<F, kScaledShapes<Operands>.many_rows>()};
  }

  template <class F>
  static constexpr KernelSet<float> f32() noexcept {
    return float_kernels<F>();
  }

  static constexpr Finish<float> kFinish = finish_floats;
  static constexpr Norm kLayerNorm = layer_norm;
  static constexpr Norm kRmsNorm = rms_norm;
  static constexpr const QuantizeKernels& kQuantizeKernels = kQuantize;
  static constexpr const NibbleKernels& kNibbleKernels = kNibbles;

  static constexpr ExactProductKernels exact() noexcept {
    return {
        {exact_kernel<ExactOneRow>(), exact_kernel<ExactFewRows>(), exact_kernel<ExactManyRows>()},
        row_dots,
        finish_exact};
  }
};
