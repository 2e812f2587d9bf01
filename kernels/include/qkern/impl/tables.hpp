// The tables of kernels: one a family, so that a program carries only the families it calls.
#pragma once

#include "qkern/tile/tiers.hpp"
#include "qkern/tile/whole_rows.hpp"

#if !defined(__OPTIMIZE__) && !defined(QKERN_COMPILED)
#pragma message( \
    "qkern's kernels are very slow without -O2. Link qkern::compiled, which always has it")
#endif

namespace qkern::detail::inline QKERN_FLAGS {

inline Norm layer_norm_kernel(Isa isa) noexcept {
  if (isa == Isa::reference) return reference::normalize_rows;
  return with_tier(isa, []<class Tier>(Tier) { return Tier::kLayerNorm; });
}

inline Norm rms_norm_kernel(Isa isa) noexcept {
  if (isa == Isa::reference) return reference::normalize_rows;
  return with_tier(isa, []<class Tier>(Tier) { return Tier::kRmsNorm; });
}

inline const NibbleKernels& nibble_kernels(Isa isa) noexcept {
  if (isa == Isa::reference) return reference::kNibbles;
  return *with_tier(isa, []<class Tier>(Tier) { return &Tier::kNibbleKernels; });
}

inline const QuantizeKernels& quantize_kernels(Isa isa) noexcept {
  if (isa == Isa::reference) return reference::kQuantize;
  return *with_tier(isa, []<class Tier>(Tier) { return &Tier::kQuantizeKernels; });
}

template <class Tier>
inline constexpr ExactProductKernels kExactProduct = Tier::exact();

inline const ExactProductKernels& exact_product_kernels(Isa isa) noexcept {
  return *with_tier(isa, []<class Tier>(Tier) { return &kExactProduct<Tier>; });
}

template <class F>
constexpr KernelSet<float> in_blocks_of(KernelSet<float> kernels) noexcept {
  if constexpr (Quantized<F>) {
    kernels.one_row.block_depth = kernels.few_rows.block_depth = kernels.many_rows.block_depth =
        F::kDepth;
  }
  return kernels;
}

template <class Tier, class F>
inline constexpr KernelSet<float> kWithF32 = in_blocks_of<F>(Tier::template f32<F>());
template <class Tier, class F>
inline constexpr KernelSet<float> kWithInt8 = in_blocks_of<F>(Tier::template int8<F>());
template <class Tier, class F>
inline constexpr KernelSet<float> kWithInt8Row = int8_row_kernels<Tier, F>();
template <class Tier>
inline constexpr KernelSet<float> kWithBf16 = Tier::bf16();

template <class Tier, class F>
inline constexpr FloatProductKernels kFloatProduct = [] {
  FloatProductKernels kernels{.sets = {}, .finish = Tier::kFinish};
  auto& [f32, int8, int8_row, bf16] = kernels.sets;
  f32 = &kWithF32<Tier, F>;
  if constexpr (Quantized<F>) int8 = &kWithInt8<Tier, F>;
  if constexpr (RowScaled<F>) int8_row = &kWithInt8Row<Tier, F>;
  if constexpr (std::is_same_v<F, BFloat16> && requires { Tier::bf16(); }) bf16 = &kWithBf16<Tier>;
  return kernels;
}();

template <class F>
const FloatProductKernels& float_product_kernels(Isa isa) noexcept {
  return *with_tier(isa, []<class Tier>(Tier) { return &kFloatProduct<Tier, F>; });
}

}  // namespace qkern::detail::inline QKERN_FLAGS
