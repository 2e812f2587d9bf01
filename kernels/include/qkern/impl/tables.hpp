// The tables of kernels: one a family, so that a program carries only the families it calls.
#pragma once

#include "qkern/tile/tiers.hpp"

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

template <class Tier, class F>
inline constexpr FloatProductKernels kFloatProduct = [] {
  FloatProductKernels kernels{Tier::template f32<F>(), Tier::template f32<F>(), Tier::kFinish};
  if constexpr (Quantized<F>) kernels.int8 = Tier::template int8<F>();
  return kernels;
}();

template <class F>
const FloatProductKernels& float_product_kernels(Isa isa) noexcept {
  return *with_tier(isa, []<class Tier>(Tier) { return &kFloatProduct<Tier, F>; });
}

}  // namespace qkern::detail::inline QKERN_FLAGS
