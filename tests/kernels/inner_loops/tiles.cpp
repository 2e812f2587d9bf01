// Compiled to assembly by .ci/inner-loops: makes the compiler emit every tier's integer tiles.
#include "qkern/detail/tables.hpp"

using namespace qkern::detail;

std::array<const void*, 3> tables(qkern::Isa isa) {
  return {&exact_product_kernels(isa), &float_product_kernels<RowInt4>(isa),
          &float_product_kernels<BlockInt4>(isa)};
}
