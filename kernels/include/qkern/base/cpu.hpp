// Which tuned tiers this CPU and operating system can run, and how the CPU reads memory best.
#pragma once

#include <atomic>
#include <cstdint>

#include "qkern/base/config.hpp"
#include "qkern/base/platform.hpp"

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
  /// Zen 5 draws a quarter more from memory along one run of addresses than along four short ones.
  bool favours_one_stream = false;
  bool spare[2] = {};  ///< to fill a word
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

inline bool is_zen5_or_later() noexcept {
  constexpr unsigned kZen5Family = 0x1a;
  const unsigned version = read_cpuid(1, 0).eax;
  const unsigned family = (version >> 8 & 0xf) + (version >> 20 & 0xff);
  return read_cpuid(0, 0).ebx == signature_AMD_ebx && family >= kZen5Family;
}

// CPUID itself, since some compilers' __builtin_cpu_supports does not know AVX-VNNI.
inline CpuFeatures detect_cpu_features() noexcept {
  constexpr unsigned kFmaOsxsaveAvxF16c = 1U << 12 | 1U << 27 | 1U << 28 | 1U << 29;
  constexpr unsigned kAvx2 = 1U << 5;
  constexpr unsigned kAvx512FDqBwVl = 1U << 16 | 1U << 17 | 1U << 30 | 1U << 31;
  constexpr unsigned kAvx512Vnni = 1U << 11;
  constexpr unsigned kAvxVnni = 1U << 4;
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
  features.favours_one_stream = is_zen5_or_later();
#if defined(QKERN_EMULATED_VNNI_HEADER)
  features.avx_vnni = features.avx512_vnni = features.avx2;
#endif
  return features;
}

#else

inline CpuFeatures detect_cpu_features() noexcept {
  const ArmFeatures arm = arm_features();
  return {.neon_dotprod = arm.dotprod, .neon_i8mm = arm.dotprod && arm.i8mm};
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

}  // namespace qkern::detail::inline QKERN_FLAGS
