// What the compiler and its flags mean for this translation unit.
#pragma once

#include "qkern/base/version.hpp"

#if defined(__x86_64__)
#define QKERN_X86_64 1
#elif defined(__aarch64__)
#define QKERN_AARCH64 1
#endif

// The linker keeps one copy of an inline function. Were that copy from a file built with -mavx2,
// a baseline file would crash on an old CPU. So every function's symbol names its flags: free
// functions through the inline namespace QKERN_FLAGS, members of public classes through
// QKERN_MEMBER. The classes themselves keep one name, so objects pass between such files.
// The standard library's inline functions name no flags, so those that handle floats are avoided.
#if defined(__AVX512VBMI2__)
#define QKERN_FLAGS_LEVEL avx512vbmi2
#elif defined(__AVX512VNNI__)
#define QKERN_FLAGS_LEVEL avx512vnni
#elif defined(__AVX512BW__)
#define QKERN_FLAGS_LEVEL avx512bw
#elif defined(__AVX512F__)
#define QKERN_FLAGS_LEVEL avx512f
#elif defined(__AVXVNNI__)
#define QKERN_FLAGS_LEVEL avxvnni
#elif defined(__AVX2__) && defined(__FMA__)
#define QKERN_FLAGS_LEVEL avx2fma
#elif defined(__AVX2__)
#define QKERN_FLAGS_LEVEL avx2
#elif defined(__FMA__)
#define QKERN_FLAGS_LEVEL fma
#elif defined(__AVX__)
#define QKERN_FLAGS_LEVEL avx
#elif defined(__SSE4_2__)
#define QKERN_FLAGS_LEVEL sse42
#elif defined(__SSE4_1__)
#define QKERN_FLAGS_LEVEL sse41
#elif defined(__SSSE3__)
#define QKERN_FLAGS_LEVEL ssse3
#elif defined(__ARM_FEATURE_SVE2)
#define QKERN_FLAGS_LEVEL sve2
#elif defined(__ARM_FEATURE_SVE)
#define QKERN_FLAGS_LEVEL sve
#elif defined(__ARM_FEATURE_MATMUL_INT8)
#define QKERN_FLAGS_LEVEL i8mm
#elif defined(__ARM_FEATURE_DOTPROD)
#define QKERN_FLAGS_LEVEL dotprod
#elif defined(__ARM_FEATURE_ATOMICS)
#define QKERN_FLAGS_LEVEL lse
#else
#define QKERN_FLAGS_LEVEL baseline
#endif

#if defined(_OPENMP)
#define QKERN_FLAGS_THREADS _openmp
#else
#define QKERN_FLAGS_THREADS _pthreads
#endif

#if !defined(__cpp_exceptions)
#define QKERN_FLAGS_ERRORS _aborts
#else
#define QKERN_FLAGS_ERRORS _throws
#endif

#if defined(__FAST_MATH__)
#define QKERN_FLAGS_MATH _fast
#else
#define QKERN_FLAGS_MATH _ieee
#endif

// With QKERN_COMPILED the entry points are those of the library qkern::compiled. Their namespace
// then names no flags, or a caller with other flags would not link.
#if defined(QKERN_COMPILED)
#define QKERN_FLAGS_LINKAGE _linked
#define QKERN_ENTRIES QKERN_PASTE(QKERN_RELEASE, _compiled, , , , , )
#define QKERN_LINKAGE
#else
#define QKERN_FLAGS_LINKAGE _inline
#define QKERN_ENTRIES QKERN_FLAGS
#define QKERN_LINKAGE inline
#endif

#define QKERN_PASTE_TOKENS(a, b, c, d, e, f, g) a##b##c##d##e##f##g
#define QKERN_PASTE(...) QKERN_PASTE_TOKENS(__VA_ARGS__)
#define QKERN_QUOTE_TOKENS(...) #__VA_ARGS__
#define QKERN_QUOTE(...) QKERN_QUOTE_TOKENS(__VA_ARGS__)

// The loader too keeps one copy of a symbol, though two shared libraries may hold different
// releases. So the release is in every function's name, in that of everything in `detail`, and
// through QKERN_VERSIONED in those of the public classes and arrays that may grow.
#define QKERN_RELEASE \
  QKERN_PASTE(v, QKERN_VERSION_MAJOR, _, QKERN_VERSION_MINOR, _, QKERN_VERSION_PATCH, )
#define QKERN_VERSIONED [[gnu::abi_tag(QKERN_QUOTE(QKERN_RELEASE))]]

#define QKERN_FLAGS                                                                         \
  QKERN_PASTE(QKERN_RELEASE, _, QKERN_FLAGS_LEVEL, QKERN_FLAGS_THREADS, QKERN_FLAGS_ERRORS, \
              QKERN_FLAGS_MATH, QKERN_FLAGS_LINKAGE)
#define QKERN_MEMBER [[gnu::abi_tag(QKERN_QUOTE(QKERN_FLAGS))]]

// The members that the compiler would write itself name no flags, so such a class declares them.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define QKERN_MOVABLE(Class)                                 \
  QKERN_MEMBER Class(Class&&) noexcept = default;            \
  QKERN_MEMBER Class& operator=(Class&&) noexcept = default; \
  QKERN_MEMBER ~Class() = default
#define QKERN_COPYABLE(Class)                            \
  QKERN_MEMBER Class(const Class&) = default;            \
  QKERN_MEMBER Class& operator=(const Class&) = default; \
  QKERN_MOVABLE(Class)
// NOLINTEND(bugprone-macro-parentheses)

// Each tier defines QKERN_TARGET as its target attribute while its code is being included.
#define QKERN_KERNEL QKERN_TARGET inline
#define QKERN_INLINE [[gnu::always_inline]] QKERN_TARGET inline

// At -O2 an array of accumulators stays on the stack unless every loop over it is unrolled.
// Keep divisions and shifts out of the loop's condition, where UBSan's checks make GCC warn.
#define QKERN_UNROLL_BY(count) _Pragma(QKERN_QUOTE(GCC unroll count))
#define QKERN_UNROLL QKERN_UNROLL_BY(32)
