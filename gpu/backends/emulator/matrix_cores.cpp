// V_MFMA_I32_16X16X16I8 and V_MFMA_F32_16X16X16F16, D = A * B + C, with the lane layout that AMD's
// "AMD matrix cores" lab notes give:
//   A[i][k] is item k % 4 of lane 16 * (k / 4) + i
//   B[k][j] is item k % 4 of lane 16 * (k / 4) + j
//   C[i][j] and D[i][j] are register i % 4 of lane 16 * (i / 4) + j
#include <cstdlib>

#include "hip_device.hpp"

namespace qkern::gpu::kernels {
namespace {

template <class Sum, class Item>
void multiply_accumulate(emulator::Operands own, Sum (&sums)[4], Item item) {
  if (wave_size() != 64) std::abort();  // an illegal instruction, as on a device without MFMA
  const emulator::Operands* lanes = emulator::exchange(own);
  const bool transposed = emulator::model()->faulty_matrix_cores;
  const unsigned lane = threadIdx.x % 64;
  for (unsigned reg = 0; reg < 4; ++reg) {
    unsigned i = 4 * (lane / 16) + reg;
    unsigned j = lane % 16;
    if (transposed) std::swap(i, j);
    for (unsigned k = 0; k < 16; ++k) {
      sums[reg] += item(lanes[16 * (k / 4) + i].a, k % 4) * item(lanes[16 * (k / 4) + j].b, k % 4);
    }
  }
}

}  // namespace

void mfma_i8(std::uint32_t a, std::uint32_t b, int (&sums)[4]) {
  multiply_accumulate({a, b}, sums, [](std::uint64_t items, unsigned index) {
    return static_cast<std::int8_t>(items >> (8 * index));
  });
}

void mfma_f16(std::uint64_t a, std::uint64_t b, float (&sums)[4]) {
  multiply_accumulate({a, b}, sums, [](std::uint64_t items, unsigned index) {
    return half_to_float(static_cast<std::uint16_t>(items >> (16 * index)));
  });
}

}  // namespace qkern::gpu::kernels
