// The kernels for int8 activations, from the tier's dots and shapes.

template <class Strip, size_t kStepQuads, size_t kHeldVectors, FetchTo kFetchTo>
struct ScaledFamily {
  template <size_t kPanels>
  using Tile = ScaledTile<Strip, kPanels, kStepQuads, kHeldVectors, kFetchTo>;
};

template <class Strip, TileShape kShape>
using ScaledTiles =
    TilesOf<ScaledFamily<Strip, kShape.step_quads, kShape.held_vectors, kShape.fetch_to>,
            kShape.panels, kShape.wide_rows>;

template <Quantized F>
constexpr TileShapes shapes_of() noexcept {
  TileShapes shapes = kScaledShapes<OperandsOf<F>, SchemeOf<F>>;
  if constexpr (Indirect<F>) {
    // Two vectors at least, so that each fills the other's waits.
    shapes.one_row = {
        .from_rows = 1, .rows = 1, .panels = kPanelVectors == 1 ? 2 : 1, .depth = 1024};
    shapes.many_rows = from_two_rows(shapes.many_rows);
  }
  return shapes;
}

/// The bias times a power of two could overflow, so only f16 scales take it.
template <class Dot, Quantized F>
using BiasedIfFaster =
    std::conditional_t<RepaysBias<Dot> && F::Scales::kType == ScaleType::half, Biased<Dot>, Dot>;

/// Input is f32 for Activations::int8, and int8 for a product that scales nothing.
template <class Input, class Strip, class Operands, TileShape kShape>
requires DotFor<typename Strip::Dot, Operands>
constexpr Kernel<Input> scaled_kernel() noexcept {
  return kernel_of<Input, ScaledTiles<Strip, kShape>, kShape>(
      kIsa, Activations::int8,
      GroupWriter<typename Strip::Dot, Operands, Strip::Scheme::kMinima>::prepare);
}

template <class Input, Quantized F, class Scheme, TileShape kShape>
constexpr Kernel<Input> direct_kernel() noexcept {
  using Strip = PackedStrip<BiasedIfFaster<DirectDot<OperandsOf<F>>, F>, F, Scheme>;
  static_assert(kShape.step_quads == kGroupQuads, "each quad is decoded in a way of its own");
  Kernel<Input> kernel = scaled_kernel<Input, Strip, OperandsOf<F>, kShape>();
  kernel.narrows = kShape.panels > 2;
  return kernel;
}

template <class Input, Quantized F, class Operands, class Scheme>
constexpr Kernel<Input> expanding_kernel() noexcept {
  constexpr TileShape kShape = shapes_of<F>().many_rows;
  using Strip = ExpandedStrip<BiasedIfFaster<ExpandedDot<Operands>, F>, Scheme>;
  Kernel<Input> kernel = scaled_kernel<Input, Strip, Operands, kShape>();
  kernel.expand = Strip::template expand<F>;
  kernel.expanded_panel_bytes = kShape.depth / kGroupDepth * Strip::kBytes;
  return kernel;
}

/// Kernel::expand: a panel as row_int8 would hold it.
template <RowScaled F>
QKERN_KERNEL void expand_to_row_int8(const std::byte* panel, size_t first, size_t depth,
                                     std::byte* __restrict out) noexcept {
  constexpr int32_t kOffsets = (RowInt8::Values::kOffset - F::Values::kOffset) * 0x01010101;
  for (size_t k = first; k < first + depth; k += kGroupDepth) {
    BlockReader<F> block(PanelCursor{panel + k / kGroupDepth * BlockReader<F>::kBytes});
    QKERN_UNROLL
    for (size_t i = 0; i < kGroupQuads * kPanelVectors; ++i, out += sizeof(I32)) {
      store_as(out,
               wrapping_add(block.bytes(i % kPanelVectors, 0, i / kPanelVectors), splat(kOffsets)));
    }
  }
}

/// All of a tier's kernels, each family apart, so that a program carries only those that it calls.
struct Kernels {
  template <Quantized F>
  static constexpr KernelSet<float> int8() noexcept {
    constexpr TileShapes kShapes = shapes_of<F>();
    using Expanded = Expansion<F, ExpandedDot<OperandsOf<F>>>;
    constexpr auto kOneRow = direct_kernel<float, F, SchemeOf<F>, kShapes.one_row>();
    constexpr auto kManyRows =
        expanding_kernel<float, F, typename Expanded::Operands, typename Expanded::Scheme>();
    if constexpr (Indirect<F>) {
      return {kOneRow, kManyRows, kManyRows};
    } else {
      return {kOneRow, direct_kernel<float, F, SchemeOf<F>, kShapes.few_rows>(), kManyRows};
    }
  }

  /// Exact products with weights in format F, given those with row_int8.
  template <RowScaled F>
  static constexpr KernelSet<int8_t> whole(KernelSet<int8_t> kernels) noexcept {
    constexpr TileShapes kShapes = shapes_of<F>();
    // The exact tile for one row is tuned for weights in a cache, and this one for memory.
    kernels.one_row = direct_kernel<int8_t, F, WholeScheme, kShapes.one_row>();
    if constexpr (!std::is_same_v<F, RowInt8>) {
      kernels.few_rows = direct_kernel<int8_t, F, WholeScheme, kShapes.few_rows>();
      Kernel<int8_t>& tall = kernels.many_rows;
      if constexpr (MultipliesBytes<ExpandedDot<OperandsOf<F>>>) {
        tall.from_rows = std::max(tall.from_rows, kShapes.few_rows.rows + 1);
        tall.expand = expand_to_row_int8<F>;
        tall.expanded_panel_bytes = tall.depth * kPanelRows;
      } else {
        tall = expanding_kernel<int8_t, F, OperandsOf<F>, WholeScheme>();
      }
    }
    return kernels;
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
