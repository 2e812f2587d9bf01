// Compiled to assembly by .ci/inner-loops: makes the compiler emit every tier's tallest integer
// tiles, for the exact product and for each scale scheme.
#include "qkern/impl/formats.hpp"

using namespace qkern::detail;

template <class Input>
constexpr Tile tallest(const KernelSet<Input>& kernels) {
  return kernels.many_rows.tiles[kernels.many_rows.rows - 1];
}

template <class Tier, class... Formats>
constexpr std::array<Tile, 1 + sizeof...(Formats)> kTallest{
    tallest(Tier::exact().packed), tallest(Tier::template int8<Formats>())...};

// The tall tiles of these formats must be the very ones that are checked.
template <class Tier, class Checked, class... Formats>
constexpr bool kShare =
    ((tallest(Tier::template int8<Formats>()) == tallest(Tier::template int8<Checked>())) && ...);

template <class... Tiers>
constexpr bool kHoldsTheRest =
    ((kShare<Tiers, Q4_0, IQ1_S, IQ2_XXS, IQ3_XXS, IQ3_S, TQ1_0, TQ2_0, Q1_0, Q2_0> &&
      kShare<Tiers, Q6_K, IQ1_M, IQ2_XS, IQ2_S>)&&...);

#if defined(QKERN_X86_64)
static_assert(kHoldsTheRest<avx_vnni::Kernels, avx512_vnni::Kernels>);
#elif defined(QKERN_AARCH64)
static_assert(kHoldsTheRest<neon_dotprod::Kernels, neon_i8mm::Kernels>);
#endif

const Tile* tiles(qkern::Isa isa) {
  return with_tier(isa, []<class Tier>(Tier) {
    return kTallest<Tier, RowInt4, Q4_0, Q4_K, Q5_K, Q6_K, Q2_K, Q3_K, Q8_0, NVFP4>.data();
  });
}
