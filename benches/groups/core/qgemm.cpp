// The core groups that time the exact int8 product on unpacked operands.
#include <fmt/format.h>

#include <qkern/qgemm.hpp>

#include "harness/group.hpp"
#include "workloads/core_workloads.hpp"

namespace qkern::bench {
namespace {

void add_qgemm_rows(Registry& registry) {
  for (const std::size_t size : {64U, 128U, 256U}) {
    const Shape shape{size, size, size};
    registry.add(int8_product_row(fmt::format("qgemm_i8/scalar/{}", size), shape,
                                  [](auto&... arguments) { qgemm_i8(arguments...); }));
    registry.add(int8_product_row(fmt::format("qgemm_i8/simd/{}", size), shape, simd_product));
  }
}

void add_qgemv_rows(Registry& registry) {
  for (const std::size_t size : {128U, 256U, 512U}) {
    registry.add(int8_product_row(fmt::format("qgemv/{}", size), {1, size, size}, simd_product));
  }
}

const Registration kQgemm{{.name = "qgemm_i8", .core = true, .add_rows = add_qgemm_rows}};
const Registration kQgemv{{.name = "qgemv", .core = true, .add_rows = add_qgemv_rows}};

}  // namespace
}  // namespace qkern::bench
