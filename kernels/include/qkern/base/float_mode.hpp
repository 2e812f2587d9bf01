// A thread's floating-point mode: its rounding, and whether it takes subnormal numbers as zero.
#pragma once

#include <cstdint>

#include "qkern/base/config.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

#if defined(QKERN_X86_64)

inline std::uint64_t float_mode() noexcept {
  constexpr unsigned kRaisedFlags = 0x3f;
  return __builtin_ia32_stmxcsr() & ~kRaisedFlags;
}

inline void set_float_mode(std::uint64_t mode) noexcept {
  __builtin_ia32_ldmxcsr(static_cast<unsigned>(mode));
}

#elif defined(QKERN_AARCH64)

inline std::uint64_t float_mode() noexcept {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}

inline void set_float_mode(std::uint64_t mode) noexcept {
  asm volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}

#else

inline std::uint64_t float_mode() noexcept {
  return 0;
}

inline void set_float_mode(std::uint64_t /*mode*/) noexcept {}

#endif

}  // namespace qkern::detail::inline QKERN_FLAGS
