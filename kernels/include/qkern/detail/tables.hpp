// The kernel tables: one a family, so that a program carries only the families it calls.
// Each is asked only for a tier that the CPU supports. The reference tier's products are plain
// loops that share nothing with the driver, so they have no row here.
#pragma once

#include "qkern/detail/kernel.hpp"
#include "qkern/isa/portable/kernels.hpp"
#include "qkern/options.hpp"
#include "qkern/reference/norm.hpp"
#include "qkern/reference/quantize.hpp"

#if defined(QKERN_X86_64)
#include "qkern/isa/avx2/kernels.hpp"
#include "qkern/isa/avx512_vnni/kernels.hpp"
#include "qkern/isa/avx_vnni/kernels.hpp"
#elif defined(QKERN_AARCH64)
#include "qkern/isa/neon_dotprod/kernels.hpp"
#include "qkern/isa/neon_i8mm/kernels.hpp"
#endif

namespace qkern::detail::inline QKERN_FLAGS {

inline const NormKernels& norm_kernels(Isa isa) noexcept {
  switch (isa) {
    case Isa::reference:
      return reference::kNorms;
#if defined(QKERN_X86_64)
    case Isa::avx2:
    case Isa::avx_vnni:
      return avx2::kNorms;
    case Isa::avx512_vnni:
      return avx512_vnni::kNorms;
#elif defined(QKERN_AARCH64)
    case Isa::neon_dotprod:
    case Isa::neon_i8mm:
      return neon_dotprod::kNorms;
#endif
    default:
      return portable::kNorms;
  }
}

inline const QuantizeKernels& quantize_kernels(Isa isa) noexcept {
  switch (isa) {
    case Isa::reference:
      return reference::kQuantize;
#if defined(QKERN_X86_64)
    case Isa::avx2:
    case Isa::avx_vnni:
      return avx2::kQuantize;
    case Isa::avx512_vnni:
      return avx512_vnni::kQuantize;
#elif defined(QKERN_AARCH64)
    case Isa::neon_dotprod:
    case Isa::neon_i8mm:
      return neon_dotprod::kQuantize;
#endif
    default:
      return portable::kQuantize;
  }
}

inline const ExactProductKernels& exact_product_kernels(Isa isa) noexcept {
  switch (isa) {
#if defined(QKERN_X86_64)
    case Isa::avx2:
      return avx2::kExactProduct;
    case Isa::avx_vnni:
      return avx_vnni::kExactProduct;
    case Isa::avx512_vnni:
      return avx512_vnni::kExactProduct;
#elif defined(QKERN_AARCH64)
    case Isa::neon_dotprod:
      return neon_dotprod::kExactProduct;
    case Isa::neon_i8mm:
      return neon_i8mm::kExactProduct;
#endif
    default:
      return portable::kExactProduct;
  }
}

template <class Format>
const FloatProductKernels& float_product_kernels(Isa isa) noexcept {
  switch (isa) {
#if defined(QKERN_X86_64)
    case Isa::avx2:
      return avx2::kFloatProduct<Format>;
    case Isa::avx_vnni:
      return avx_vnni::kFloatProduct<Format>;
    case Isa::avx512_vnni:
      return avx512_vnni::kFloatProduct<Format>;
#elif defined(QKERN_AARCH64)
    case Isa::neon_dotprod:
      return neon_dotprod::kFloatProduct<Format>;
    case Isa::neon_i8mm:
      return neon_i8mm::kFloatProduct<Format>;
#endif
    default:
      return portable::kFloatProduct<Format>;
  }
}

}  // namespace qkern::detail::inline QKERN_FLAGS
