// The instructions that only the operating system can vouch for.
#pragma once

#include <cstddef>

#include "qkern/base/config.hpp"

#if defined(__linux__)
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace qkern::detail::inline QKERN_FLAGS {

/// A process must ask before it uses AMX, since the registers make each signal's frame 8 KiB
/// larger.
inline bool request_amx() noexcept {
#if defined(__linux__) && defined(QKERN_X86_64)
  constexpr long kRequestPermission = 0x1023, kMatrixRegisters = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kMatrixRegisters) == 0;
#else
  return false;
#endif
}

struct ArmFeatures {
  bool dotprod = false;
  bool i8mm = false;
};

inline ArmFeatures arm_features() noexcept {
  ArmFeatures features;
#if defined(QKERN_AARCH64) && defined(__linux__)
  features.dotprod = (getauxval(AT_HWCAP) >> 20 & 1) != 0;
  features.i8mm = (getauxval(AT_HWCAP2) >> 13 & 1) != 0;
#elif defined(QKERN_AARCH64) && defined(__APPLE__)
  const auto has = [](const char* name) {
    int value = 0;
    std::size_t size = sizeof value;
    return sysctlbyname(name, &value, &size, nullptr, 0) == 0 && value != 0;
  };
  features = {has("hw.optional.arm.FEAT_DotProd"), has("hw.optional.arm.FEAT_I8MM")};
#else
#if defined(__ARM_FEATURE_DOTPROD)
  features.dotprod = true;
#endif
#if defined(__ARM_FEATURE_MATMUL_INT8)
  features.i8mm = true;
#endif
#endif
  return features;
}

}  // namespace qkern::detail::inline QKERN_FLAGS
