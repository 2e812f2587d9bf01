// Lets the tests run the VNNI tiers on any AVX2 CPU. They define QKERN_EMULATED_VNNI_HEADER as a
// header that provides each intrinsic with the prefix `simde`.
#pragma once

#if defined(QKERN_EMULATED_VNNI_HEADER)
#include QKERN_EMULATED_VNNI_HEADER
#define QKERN_VNNI(intrinsic) simde##intrinsic
#define QKERN_VNNI_TARGET(features) [[gnu::target("avx2,fma,f16c")]]
#else
#define QKERN_VNNI(intrinsic) intrinsic
#define QKERN_VNNI_TARGET(features) [[gnu::target(features)]]
#endif
