#include "probes.hpp"

#include "kernels/chunks.hpp"
#include "kernels/grid.hpp"

namespace qkern::gpu::kernels {
namespace {

using bench::DeviceUnit;
using bench::kProbeChains;
using bench::kProbeUnroll;

// `one` is an argument, and the chains start apart, so the compiler can neither fold nor merge
// them.
template <DeviceUnit kUnit>
__global__ void __launch_bounds__(kThreads)
    multiply_ones(unsigned one, unsigned rounds, float* counts, std::size_t threads) {
  constexpr bool kInteger = kUnit == DeviceUnit::int8_dot || kUnit == DeviceUnit::int8_mfma;
  using Sum = std::conditional_t<kInteger, int, float>;
  for (std::size_t thread = grid_thread(); thread < threads; thread += grid_threads()) {
    Sum sums[kProbeChains][kMostFragmentSums] = {};
#pragma unroll
    for (unsigned chain = 0; chain < kProbeChains; ++chain)
      sums[chain][0] = static_cast<Sum>(chain);
    for (unsigned round = 0; round < rounds; round += kProbeUnroll) {
#pragma unroll
      for (unsigned step = 0; step < kProbeUnroll * kProbeChains; ++step) {
        auto& chain = sums[step % kProbeChains];
        if constexpr (kUnit == DeviceUnit::f32_fma) {
          chain[0] = fmaf(chain[0], static_cast<float>(one), 1.0F);
        } else if constexpr (kUnit == DeviceUnit::int8_dot) {
          chain[0] = dot4(one * 0x01010101U, one * 0x01010101U, chain[0]);
        } else if constexpr (kUnit == DeviceUnit::int8_mfma) {
          const std::uint32_t ones = one * 0x01010101U;
          multiply_fragments({ones, ones, ones, ones}, {ones, ones, ones, ones}, chain);
        } else {
          mfma_f16(one * 0x3c003c003c003c00ULL, one * 0x3c003c003c003c00ULL, chain);
        }
      }
    }
    Sum total = 0;
#pragma unroll
    for (unsigned chain = 0; chain < kProbeChains; ++chain) {
      total -= static_cast<Sum>(chain);
#pragma unroll
      for (const Sum sum : sums[chain]) total += sum;
    }
    counts[thread] = static_cast<float>(total);
  }
}

__global__ void __launch_bounds__(kThreads)
    read_all(const Chunk* chunks, std::size_t count, unsigned* result) {
  unsigned largest = 0;
#pragma unroll 4
  for (std::size_t i = grid_thread(); i < count; i += grid_threads()) {
    const Chunk chunk = chunks[i];
    largest =
        Larger{}(largest, Larger{}(Larger{}(chunk[0], chunk[1]), Larger{}(chunk[2], chunk[3])));
  }
  largest = block_reduce(largest, Larger{});
  if (threadIdx.x == 0) atomicMax(result, largest);
}

__global__ void __launch_bounds__(kThreads)
    narrow(const std::int32_t* values, std::size_t count, std::int8_t* out) {
  for (std::size_t i = grid_thread(); i < count; i += grid_threads()) {
    const int value = values[i] >> 8;
    out[i] = static_cast<std::int8_t>(value < -128 ? -128 : (value > 127 ? 127 : value));
  }
}

}  // namespace
}  // namespace qkern::gpu::kernels

namespace qkern::bench {

using namespace gpu::kernels;

unsigned multiply_adds_of(DeviceUnit unit) {
  if (unit == DeviceUnit::f32_fma) return 1;
  if (unit == DeviceUnit::int8_dot) return 4;
  const FragmentLayout layout = layout_of(
      unit == DeviceUnit::f16_mfma ? MatrixInstruction::mfma_k16
                                   : matrix_instruction_of(gpu::device_info().architecture));
  return 4 * layout.depth_words * layout.sums.registers;
}

void probe_compute(DeviceUnit unit, unsigned rounds, gpu::DeviceSpan<float> counts,
                   gpu::Launch launch) {
  void (*const kernels[])(unsigned, unsigned, float*, std::size_t) = {
      multiply_ones<DeviceUnit::f32_fma>, multiply_ones<DeviceUnit::int8_dot>,
      multiply_ones<DeviceUnit::int8_mfma>, multiply_ones<DeviceUnit::f16_mfma>};
  queue("multiply_ones", kernels[static_cast<std::size_t>(unit)], counts.size() / kThreads, launch,
        1U, rounds, counts.data(), counts.size());
}

void probe_read(gpu::DeviceSpan<const std::uint32_t> words, gpu::DeviceSpan<std::uint32_t> largest,
                gpu::Launch launch) {
  const std::size_t chunks = words.size() / 4;
  queue("read_all", read_all, ceil_div(chunks, kThreads), launch,
        reinterpret_cast<const Chunk*>(words.data()), chunks, largest.data());
}

void narrow_to_int8(gpu::DeviceSpan<const std::int32_t> values, gpu::DeviceSpan<std::int8_t> out,
                    gpu::Launch launch) {
  queue("narrow", narrow, ceil_div(values.size(), kThreads), launch, values.data(), values.size(),
        out.data());
}

}  // namespace qkern::bench
