// Which tuned tiers this CPU and operating system can run.
#pragma once

#include <atomic>
#include <cstdint>

#include "qkern/base/config.hpp"
#include "qkern/base/system/instructions.hpp"

#if defined(QKERN_X86_64)
#include <cpuid.h>
#endif

namespace qkern::detail::inline QKERN_FLAGS {

struct CpuFeatures {
  bool avx2 = false;
  bool avx_vnni = false;
  bool avx512_vnni = false;
  bool neon_dotprod = false;
  bool neon_i8mm = false;
  bool amx = false;
  /// vdpbf16ps, where it beats f32. Intel's cores have it, at half the speed of their f32.
  bool fast_bf16_dot = false;
  bool evicts_quickly = false;  ///< it has clflushopt
};

#if defined(QKERN_X86_64)

struct CpuidLeaf {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
};

inline CpuidLeaf read_cpuid(unsigned leaf, unsigned subleaf) noexcept {
  CpuidLeaf result;
  __get_cpuid_count(leaf, subleaf, &result.eax, &result.ebx, &result.ecx, &result.edx);
  return result;
}

// CPUID itself, since some compilers' __builtin_cpu_supports does not know AVX-VNNI.
inline CpuFeatures detect_cpu_features() noexcept {
  constexpr unsigned kFmaOsxsaveAvxF16c = 1U << 12 | 1U << 27 | 1U << 28 | 1U << 29;
  constexpr unsigned kAvx2 = 1U << 5;
  constexpr unsigned kAvx512FDqBwVl = 1U << 16 | 1U << 17 | 1U << 30 | 1U << 31;
  constexpr unsigned kAvx512Vnni = 1U << 11;
  constexpr unsigned kAvxVnni = 1U << 4;
  constexpr unsigned kAvx512Bf16 = 1U << 5;
  constexpr unsigned kAmxBf16TileInt8 = 1U << 22 | 1U << 24 | 1U << 25;
  constexpr unsigned kClflushopt = 1U << 23;
  constexpr unsigned kMatrixState = 0x60000;
  constexpr unsigned kYmmState = 0x06;
  constexpr unsigned kZmmState = 0xe6;
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };

  CpuFeatures features;
  if (!has(read_cpuid(1, 0).ecx, kFmaOsxsaveAvxF16c)) return features;
  unsigned saved_state = 0;  // the registers that the operating system saves on a task switch
  asm volatile("xgetbv" : "=a"(saved_state) : "c"(0) : "edx");
  const CpuidLeaf extended = read_cpuid(7, 0);
  features.avx2 = has(saved_state, kYmmState) && has(extended.ebx, kAvx2);
  features.avx_vnni = features.avx2 && extended.eax >= 1 && has(read_cpuid(7, 1).eax, kAvxVnni);
  features.avx512_vnni = features.avx2 && has(saved_state, kZmmState) &&
                         has(extended.ebx, kAvx512FDqBwVl) && has(extended.ecx, kAvx512Vnni);
  features.fast_bf16_dot = features.avx512_vnni && extended.eax >= 1 &&
                           has(read_cpuid(7, 1).eax, kAvx512Bf16) &&
                           read_cpuid(0, 0).ebx == signature_AMD_ebx;
  features.amx =
      features.avx512_vnni && has(saved_state, kMatrixState) && has(extended.edx, kAmxBf16TileInt8);
  features.evicts_quickly = has(extended.ebx, kClflushopt);
#if defined(QKERN_EMULATED_VNNI_HEADER)
  features.avx_vnni = features.avx512_vnni = features.fast_bf16_dot = features.avx2;
  features.amx = false;
#endif
  return features;
}

/// AVX512_VBMI.
inline bool permutes_bytes() noexcept {
  return (read_cpuid(7, 0).ecx & 1U << 1) != 0;
}

/// Drops bytes from every cache, on a CPU that evicts_quickly.
inline void evict(const std::byte* data, std::size_t bytes) noexcept {
  for (std::size_t i = 0; i < bytes; i += 64) asm volatile("clflushopt %0" : : "m"(data[i]));
  asm volatile("mfence" : : : "memory");
}

inline std::uint64_t ticks() noexcept {
  return __builtin_ia32_rdtsc();
}

#else

inline CpuFeatures detect_cpu_features() noexcept {
  const ArmFeatures arm = arm_features();
  return {.neon_dotprod = arm.dotprod, .neon_i8mm = arm.dotprod && arm.i8mm};
}

inline void evict(const std::byte* /*data*/, std::size_t /*bytes*/) noexcept {}

inline std::uint64_t ticks() noexcept {
  return 0;
}

#endif

/// No guarded static: a child that was forked during its first use would wait for it for ever.
inline CpuFeatures cpu_features() noexcept {
  constexpr std::uint64_t kUnknown = UINT64_MAX;
  static std::atomic<std::uint64_t> known = kUnknown;
  std::uint64_t bits = known.load(std::memory_order_relaxed);
  if (bits == kUnknown) known = bits = __builtin_bit_cast(std::uint64_t, detect_cpu_features());
  return __builtin_bit_cast(CpuFeatures, bits);
}

inline bool may_use_amx() noexcept {
  enum Answer { unasked, yes, no };
  static std::atomic<Answer> answer = unasked;
  if (answer == unasked) answer = request_amx() ? yes : no;
  return answer == yes;
}

}  // namespace qkern::detail::inline QKERN_FLAGS
