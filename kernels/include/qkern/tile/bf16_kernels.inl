// Activations::bf16, for a tier with a Bf16Dot.

/// reference::round_to_bf16.
QKERN_INLINE I32 round_to_bf16(F32 values) noexcept {
  const I32 bits = as_bits(values);
  // The largest NaNs would carry into the sign.
  const I32 tamed = -max(-magnitudes(values), splat(-static_cast<int32_t>(kNanBits)));
  const I32 rounded = tamed + splat(0x7fff) + ((tamed >> 16) & splat(1));
  return (rounded & splat(~0xffff)) | (bits & splat(~kMagnitudeMask));
}

/// Rounded, but still f32. A few rows wait on memory, so they need no tiles of their own.
struct RoundedFloats {
  static constexpr size_t kBytes = PlainFloats::kBytes;

  QKERN_INLINE static void write(const float* values, std::byte* out) noexcept {
    QKERN_UNROLL
    for (size_t i = 0; i < kGroupDepth; i += kLanes) {
      store_as(out + i * sizeof(float), round_to_bf16(load(values + i)));
    }
  }
};

struct Bf16Values {
  static constexpr size_t kBytes = kGroupDepth * sizeof(BFloat16::Bits);

  QKERN_INLINE static void write(const float* values, std::byte* out) noexcept {
    QKERN_UNROLL
    for (size_t i = 0; i < kGroupDepth; i += 2 * kLanes) {
      F32 even;
      F32 odd;
      load_pairs(values + i, even, odd);
      store_as(out + 2 * i, round_to_bf16(odd) | ((round_to_bf16(even) >> 16) & splat(0xffff)));
    }
  }
};

/// Kernel::expand: each word gets a row's weights for two neighbouring k.
QKERN_KERNEL void expand_to_bf16_pairs(const std::byte* panel, size_t first, size_t depth,
                                       std::byte* out) noexcept {
  constexpr size_t kStep = kFloatLineBytes<BFloat16>;
  const PanelCursor from{panel + first * kStep};
  QKERN_UNROLL_BY(4)
  for (size_t k = 0; k < depth; k += 2) {
    QKERN_UNROLL
    for (size_t v = 0; v < kPanelVectors; ++v, out += sizeof(I32)) {
      store_as(out, load_shorts(lanes_at<2>(from, v, k * kStep)) |
                        load_shorts(lanes_at<2>(from, v, (k + 1) * kStep)) << 16);
    }
  }
}

struct KernelsWithBf16 : Kernels {
  static constexpr KernelSet<float> bf16() noexcept {
    KernelSet<float> kernels = float_kernels<BFloat16>();
    for (Kernel<float>* direct : {&kernels.one_row, &kernels.few_rows}) {
      direct->activations = Activations::bf16;
      direct->prepare = prepare_floats<RoundedFloats>;
    }
    kernels.many_rows = kernel_of<
        float, TilesOf<FloatFamily<Float32, 1, Bf16Dot>, kBf16Shape.panels, kBf16Shape.wide_rows>,
        kBf16Shape>(kIsa, Activations::bf16, prepare_floats<Bf16Values>);
    kernels.many_rows.expand = expand_to_bf16_pairs;
    kernels.many_rows.expanded_panel_bytes = kBf16Shape.depth * kFloatLineBytes<BFloat16>;
    return kernels;
  }
};
