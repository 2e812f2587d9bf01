// Written in assembly, so that no compiler, flag or sanitizer changes what a ceiling measures.
// Each round has enough independent instructions to hide their latency, and no adds between them.
#include "workloads/probes.hpp"

namespace qkern::bench {
namespace {

// clang-format off
#if defined(__x86_64__)

constexpr std::uint64_t kChains = 14;

#define QKERN_VECTOR_REGISTERS                                                                  \
  "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",      \
  "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"

// Registers start at zero, since leftover subnormal values would slow the float probes.
#define QKERN_MULTIPLY_PROBE(name, multiplies, instruction, leave)                              \
  MultiplyProbe{name, kChains * (multiplies) * 2, [](std::uint64_t rounds) {                    \
    asm volatile(".irp r,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"                               \
                 "pxor %%xmm\\r, %%xmm\\r\n.endr\n"                                             \
                 ".p2align 6\n1:\n"                                                             \
                 ".irp r,0,1,2,3,4,5,6,7,8,9,10,11,12,13\n" instruction "\n.endr\n"             \
                 "dec %0\njnz 1b\n" leave                                                       \
                 : "+r"(rounds) : : "cc", QKERN_VECTOR_REGISTERS);                              \
  }}
#define QKERN_SSE_PROBE(mnemonic, multiplies)                                                   \
  QKERN_MULTIPLY_PROBE(mnemonic " xmm", multiplies, mnemonic " %%xmm15, %%xmm\\r", "")
#define QKERN_AVX_PROBE(prefix, mnemonic, mm, multiplies)                                       \
  QKERN_MULTIPLY_PROBE(mnemonic " " mm, multiplies,                                             \
                       prefix mnemonic " %%" mm "14, %%" mm "15, %%" mm "\\r", "vzeroupper")

#define QKERN_READ_PROBE(mnemonic, mm, width, leave)                                            \
  ReadProbe{mnemonic " " mm, [](const std::byte* data, std::size_t bytes) {                     \
    asm volatile(".p2align 6\n1:\n"                                                             \
                 ".irp r,0,1,2,3,4,5,6,7\n"                                                     \
                 mnemonic " " width "*\\r(%0), %%" mm "\\r\n.endr\n"                            \
                 "add $8*" width ", %0\nsub $8*" width ", %1\njnz 1b\n" leave                   \
                 : "+r"(data), "+r"(bytes) : : "cc", "memory", QKERN_VECTOR_REGISTERS);         \
  }}

[[maybe_unused]] constexpr Probes kSse2{
    QKERN_SSE_PROBE("pmaddwd", 8), QKERN_SSE_PROBE("pmaddwd", 8), QKERN_SSE_PROBE("mulps", 4),
    QKERN_READ_PROBE("movaps", "xmm", "16", "")};
constexpr Probes kAvx2{
    QKERN_AVX_PROBE("", "vpmaddwd", "ymm", 16), QKERN_AVX_PROBE("", "vpmaddubsw", "ymm", 32),
    QKERN_AVX_PROBE("", "vfmadd231ps", "ymm", 8),
    QKERN_READ_PROBE("vmovaps", "ymm", "32", "vzeroupper")};
constexpr MultiplyProbe kDotYmm = QKERN_AVX_PROBE("%{vex%} ", "vpdpbusd", "ymm", 32);
constexpr MultiplyProbe kDotZmm = QKERN_AVX_PROBE("", "vpdpbusd", "zmm", 64);
constexpr Probes kAvxVnni{kDotYmm, kDotYmm, kAvx2.f32, kAvx2.read};
constexpr Probes kAvx512Vnni{
    kDotZmm, kDotZmm, QKERN_AVX_PROBE("", "vfmadd231ps", "zmm", 16),
    QKERN_READ_PROBE("vmovaps", "zmm", "64", "vzeroupper"),
    QKERN_AVX_PROBE("", "vdpbf16ps", "zmm", 32)};

// Eight registers of 16 rows by 64 bytes. A peer may count on its own shapes, so they are put back.
constexpr std::uint8_t kMatrixShapes[64] = {
    1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
    64, 0, 64, 0, 64, 0, 64, 0, 64, 0, 64, 0, 64, 0, 64, 0,
    0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
    16, 16, 16, 16, 16, 16, 16, 16};

#define QKERN_MATRIX_PROBE(mnemonic, depth)                                                     \
  MultiplyProbe{mnemonic " tmm", std::uint64_t{6} * 16 * 16 * (depth) * 2,                      \
                [](std::uint64_t rounds) {                                                      \
    std::uint8_t saved[64];                                                                     \
    asm volatile("sttilecfg %1\nldtilecfg %2\n.p2align 6\n1:\n"                                 \
                 ".irp r,0,1,2,3,4,5\n" mnemonic " %%tmm7, %%tmm6, %%tmm\\r\n.endr\n"           \
                 "dec %0\njnz 1b\nldtilecfg %1"                                                 \
                 : "+&r"(rounds), "=m"(saved) : "m"(kMatrixShapes) : "cc");                     \
  }}

constexpr MultiplyProbe kMatrixBytes = QKERN_MATRIX_PROBE("tdpbsud", 64);
constexpr Probes kAmx{kMatrixBytes, kMatrixBytes, kAvx512Vnni.f32, kAvx512Vnni.read,
                      QKERN_MATRIX_PROBE("tdpbf16ps", 32)};

#if defined(__AVX512VNNI__)
constexpr Probes kBaseline{kDotZmm, kDotZmm, kAvx512Vnni.f32, kAvx512Vnni.read};
#elif defined(__AVX2__)
constexpr const Probes& kBaseline = kAvx2;
#else
constexpr const Probes& kBaseline = kSse2;
#endif

#elif defined(__aarch64__)

constexpr std::uint64_t kChains = 22;

// v8 to v15 are left alone: a function must preserve them.
#define QKERN_CHAIN_NUMBERS "0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29"
#define QKERN_VECTOR_REGISTERS                                                                  \
  "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v16", "v17", "v18", "v19", "v20", "v21",     \
  "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31"

#define QKERN_MULTIPLY_PROBE(name, multiplies, instruction)                                     \
  MultiplyProbe{name, kChains * (multiplies) * 2, [](std::uint64_t rounds) {                    \
    asm volatile(".irp r," QKERN_CHAIN_NUMBERS ",30,31\nmovi v\\r\\().4s, #0\n.endr\n"          \
                 ".p2align 6\n1:\n"                                                             \
                 ".irp r," QKERN_CHAIN_NUMBERS "\n" instruction "\n.endr\n"                     \
                 "subs %0, %0, #1\nb.ne 1b"                                                     \
                 : "+r"(rounds) : : "cc", QKERN_VECTOR_REGISTERS);                              \
  }}

constexpr MultiplyProbe kWiden = QKERN_MULTIPLY_PROBE("smull", 8, "smull v\\r\\().8h, v30.8b, v31.8b");
constexpr MultiplyProbe kFma = QKERN_MULTIPLY_PROBE("fmla", 4, "fmla v\\r\\().4s, v30.4s, v31.4s");
// "sdot" and "smmla vR.4s, v30.16b, v31.16b" as words, which need no -march flag.
constexpr MultiplyProbe kDot = QKERN_MULTIPLY_PROBE("sdot", 16, ".inst 0x4e9f97c0 + \\r");
constexpr MultiplyProbe kMatrix = QKERN_MULTIPLY_PROBE("smmla", 32, ".inst 0x4e9fa7c0 + \\r");

constexpr ReadProbe kLoadPairs{"ldp q", [](const std::byte* data, std::size_t bytes) {
  asm volatile(".p2align 6\n1:\n"
               ".irp r,0,1,2,3,4,5,6,7\nldp q0, q1, [%0, #32*\\r]\n.endr\n"
               "add %0, %0, #256\nsubs %1, %1, #256\nb.ne 1b"
               : "+r"(data), "+r"(bytes) : : "cc", "memory", "v0", "v1");
}};

constexpr Probes kBaseline{kWiden, kWiden, kFma, kLoadPairs};
constexpr Probes kNeonDotprod{kDot, kDot, kFma, kLoadPairs};
constexpr Probes kNeonI8mm{kMatrix, kMatrix, kFma, kLoadPairs};

// clang-format on
#else
#error "the benchmarks have ceiling probes for x86-64 and AArch64 only"
#endif

}  // namespace

const Probes& probes_for(Isa isa) {
  switch (isa == Isa::automatic ? default_isa() : isa) {
#if defined(__x86_64__)
    case Isa::avx2:
      return kAvx2;
    case Isa::avx_vnni:
      return kAvxVnni;
    case Isa::avx512_vnni:
      return kAvx512Vnni;
    case Isa::amx:
      return kAmx;
#else
    case Isa::neon_dotprod:
      return kNeonDotprod;
    case Isa::neon_i8mm:
      return kNeonI8mm;
#endif
    default:
      return kBaseline;
  }
}

}  // namespace qkern::bench
