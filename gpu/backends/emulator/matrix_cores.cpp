// The matrix instructions, D = A * B + C. Each model says which lane holds a given element, as its
// vendor publishes it: AMD in its Matrix Instruction Calculator, NVIDIA in the PTX manual. The
// kernels' tables go the other way, from a lane to its elements, and are not used here.
#include <cstdlib>

#include "hip_device.hpp"

namespace qkern::gpu::kernels {
namespace {

// `item` counts the lane's values, through all its registers.
struct Place {
  unsigned lane;
  unsigned item;
};

struct Instruction {
  unsigned cols;
  unsigned depth;
  Place (*a)(unsigned i, unsigned k);
  Place (*b)(unsigned j, unsigned k);
  Place (*d)(unsigned i, unsigned j);
  bool halves_must_match = false;  // lanes 16 to 31 repeat the operands of lanes 0 to 15
};

template <unsigned kItems>
Place in_runs_of(unsigned line, unsigned position) {
  return {16 * (position / kItems) + line, position % kItems};
}

template <unsigned kItems>
Place column_in_runs_of(unsigned i, unsigned j) {
  return in_runs_of<kItems>(j, i);
}

// V_MFMA_I32_16X16X16I8, and V_MFMA_F32_16X16X16F16
constexpr Instruction kMfmaK16{16, 16, in_runs_of<4>, in_runs_of<4>, column_in_runs_of<4>};
// V_MFMA_I32_16X16X32_I8
constexpr Instruction kMfmaK32{16, 32, in_runs_of<8>, in_runs_of<8>, column_in_runs_of<4>};
// V_WMMA_I32_16X16X16_IU8 on RDNA3, and on RDNA4
constexpr Instruction kWmmaGfx11{16,
                                 16,
                                 in_runs_of<16>,
                                 in_runs_of<16>,
                                 [](unsigned i, unsigned j) {
                                   return Place{16 * (i % 2) + j, i / 2};
                                 },
                                 true};
constexpr Instruction kWmmaGfx12{16, 16, in_runs_of<8>, in_runs_of<8>, column_in_runs_of<8>};
// mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32
constexpr Instruction kMmaK32{
    8, 32,
    [](unsigned i, unsigned k) {
      return Place{4 * (i % 8) + k % 16 / 4, 8 * (k / 16) + 4 * (i / 8) + k % 4};
    },
    [](unsigned j, unsigned k) {
      return Place{4 * j + k % 16 / 4, 4 * (k / 16) + k % 4};
    },
    [](unsigned i, unsigned j) {
      return Place{4 * (i % 8) + j / 2, 2 * (i / 8) + j % 2};
    }};

template <const Instruction& kInstruction, class Sum, class Item>
void multiply_accumulate(const emulator::Operands& own, Sum* sums, Item item) {
  const emulator::Operands* lanes = emulator::exchange(own);
  const unsigned lane = threadIdx.x % wave_size();
  if (kInstruction.halves_must_match && lanes[lane] != lanes[lane ^ 16]) std::abort();
  const unsigned fault = emulator::model()->faulty_matrix_cores ? 1 : 0;
  for (unsigned cell = 0; cell < 16 * kInstruction.cols; ++cell) {
    const unsigned i = cell / kInstruction.cols;
    const unsigned j = cell % kInstruction.cols;
    const Place d = kInstruction.d(i, j);
    if (d.lane != lane) continue;
    for (unsigned k = 0; k < kInstruction.depth; ++k) {
      const Place a = kInstruction.a(i ^ fault, k);
      const Place b = kInstruction.b(j, k);
      sums[d.item] += item(lanes[a.lane].a, a.item) * item(lanes[b.lane].b, b.item);
    }
  }
}

}  // namespace

void multiply_fragments(const Fragment& a, const Fragment& b, int* sums) {
  const emulator::Operands own{std::to_array(a.words), std::to_array(b.words)};
  const auto item = [](const emulator::Words& words, unsigned index) {
    return static_cast<std::int8_t>(words[index / 4] >> (index % 4 * 8));
  };
  switch (matrix_instruction()) {
    case MatrixInstruction::mfma_k16:
      return multiply_accumulate<kMfmaK16>(own, sums, item);
    case MatrixInstruction::mfma_k32:
      return multiply_accumulate<kMfmaK32>(own, sums, item);
    case MatrixInstruction::wmma_gfx11:
      return multiply_accumulate<kWmmaGfx11>(own, sums, item);
    case MatrixInstruction::wmma_gfx12:
      return multiply_accumulate<kWmmaGfx12>(own, sums, item);
    case MatrixInstruction::mma_k32:
      return multiply_accumulate<kMmaK32>(own, sums, item);
    case MatrixInstruction::none:
      std::abort();  // an illegal instruction, as on such a device
  }
}

void mfma_f16(std::uint64_t a, std::uint64_t b, float* sums) {
  if (!has_half_twin(matrix_instruction())) std::abort();
  emulator::Operands own{};
  std::memcpy(own.a.data(), &a, sizeof a);
  std::memcpy(own.b.data(), &b, sizeof b);
  multiply_accumulate<kMfmaK16>(own, sums, [](const emulator::Words& words, unsigned index) {
    return half_to_float(static_cast<std::uint16_t>(words[index / 2] >> (index % 2 * 16)));
  });
}

}  // namespace qkern::gpu::kernels
