// Each tier's kernels. A target attribute cannot be a template argument, so the stages, which are
// written once, are included in each tier's namespace with QKERN_TARGET as its attribute.
#pragma once

#include "qkern/tile/prerequisites.hpp"

#include "qkern/isa/portable/tier.hpp"
#if defined(QKERN_X86_64)
#include "qkern/isa/amx/tier.hpp"
#include "qkern/isa/avx2/tier.hpp"
#include "qkern/isa/avx512_vnni/tier.hpp"
#include "qkern/isa/avx_vnni/tier.hpp"
#elif defined(QKERN_AARCH64)
#include "qkern/isa/neon_dotprod/tier.hpp"
#include "qkern/isa/neon_i8mm/tier.hpp"
#endif

namespace qkern::detail::inline QKERN_FLAGS {

// clang-format off
#define QKERN_TARGET
namespace portable {
#include "qkern/tile/vector_stages.inl"
#include "qkern/tile/dot_stages.inl"
}
#undef QKERN_TARGET

#if defined(QKERN_X86_64)

#define QKERN_TARGET QKERN_AVX2_TARGET
namespace avx2 {
#include "qkern/tile/vector_stages.inl"
#include "qkern/tile/dot_stages.inl"
}
#undef QKERN_TARGET

#define QKERN_TARGET QKERN_AVX_VNNI_TARGET
namespace avx_vnni {
#include "qkern/tile/dot_stages.inl"
}
#undef QKERN_TARGET

#define QKERN_TARGET QKERN_AVX512_VNNI_TARGET
namespace avx512_vnni {
#include "qkern/tile/vector_stages.inl"
#include "qkern/tile/dot_stages.inl"
#include "qkern/tile/bf16_kernels.inl"
}
namespace amx {
#include "qkern/tile/amx_tiles.inl"
}
#undef QKERN_TARGET

#elif defined(QKERN_AARCH64)

#define QKERN_TARGET
namespace neon_dotprod {
#include "qkern/tile/vector_stages.inl"
#include "qkern/tile/dot_stages.inl"
}
namespace neon_i8mm {
#include "qkern/tile/matrix_tiles.inl"
using Kernels = WithMatrixTiles<neon_dotprod::Kernels>;
}
#undef QKERN_TARGET

#endif
// clang-format on

/// `use(tier)`, for the Kernels of a tier that the CPU supports. The reference tier has none.
template <class Use>
decltype(auto) with_tier(Isa isa, const Use& use) noexcept {
  switch (isa) {
#if defined(QKERN_X86_64)
    case Isa::avx2:
      return use(avx2::Kernels{});
    case Isa::avx_vnni:
      return use(avx_vnni::Kernels{});
    case Isa::avx512_vnni:
      return use(avx512_vnni::KernelsWithBf16{});
    case Isa::amx:
      return use(amx::Kernels{});
#elif defined(QKERN_AARCH64)
    case Isa::neon_dotprod:
      return use(neon_dotprod::Kernels{});
    case Isa::neon_i8mm:
      return use(neon_i8mm::Kernels{});
#endif
    default:
      return use(portable::Kernels{});
  }
}

}  // namespace qkern::detail::inline QKERN_FLAGS
