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

const Tile* tiles(qkern::Isa isa) {
  return with_tier(isa, []<class Tier>(Tier) {
    return kTallest<Tier, RowInt4, Q4_0, Q4_K, Q5_K, Q6_K, Q2_K, Q3_K, Q8_0>.data();
  });
}
