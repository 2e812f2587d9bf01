// Kernels that only the benchmarks need.
#pragma once

#include <cstddef>
#include <cstdint>

#include <qkern/gpu/memory.hpp>

namespace qkern::bench {

/// The instruction that a compute probe repeats.
enum class DeviceUnit { f32_fma, int8_dot, int8_mfma, f16_mfma };

inline constexpr unsigned kProbeChains = 8;  ///< Independent sums in each thread.
inline constexpr unsigned kProbeUnroll = 8;  ///< The rounds are a multiple of this.

/// What one instruction does in each lane of the current device.
unsigned multiply_adds_of(DeviceUnit unit);

/// A thread for each value of `counts` multiplies ones `rounds` times on each chain, and writes how
/// many multiply-adds its sums hold. counts.size() is a multiple of 256.
void probe_compute(DeviceUnit unit, unsigned rounds, gpu::DeviceSpan<float> counts,
                   gpu::Launch launch);

/// Reads all of `words`, and raises largest[0] to the largest of them.
void probe_read(gpu::DeviceSpan<const std::uint32_t> words, gpu::DeviceSpan<std::uint32_t> largest,
                gpu::Launch launch);

/// clamp(v >> 8) to int8: the step between the two products of layer_simulation's FFN.
void narrow_to_int8(gpu::DeviceSpan<const std::int32_t> values, gpu::DeviceSpan<std::int8_t> out,
                    gpu::Launch launch);

}  // namespace qkern::bench
