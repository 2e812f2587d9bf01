// Which tier runs.
#include <cstdlib>

#if defined(__aarch64__)
#include <asm/hwcap.h>
#include <sys/auxv.h>
#elif defined(__linux__)
#include <sys/syscall.h>
#include <unistd.h>
#endif

#include "kernels/suite.hpp"

namespace qkern::test {
namespace {

TEST(Dispatch, NamesRoundTrip) {
  const std::vector<std::string_view> expected{"reference", "portable",    "avx2",
                                               "avx_vnni",  "avx512_vnni", "neon_dotprod",
                                               "neon_i8mm", "amx"};
  std::vector<std::string_view> names;
  for (const Isa isa : all_isas) {
    names.push_back(isa_name(isa));
    EXPECT_TRUE(parse_isa(isa_name(isa)) == isa) << isa_name(isa);
  }
  EXPECT_EQ(names, expected);
  EXPECT_TRUE(parse_isa("automatic") == Isa::automatic);
  for (const char* name : {"", "avx", "avx2 ", "sse2"}) EXPECT_FALSE(parse_isa(name)) << name;
}

TEST(Dispatch, SupportAgreesWithTheSystem) {
  EXPECT_TRUE(library::isa_supported(Isa::reference));
  EXPECT_TRUE(library::isa_supported(Isa::portable));
#if defined(__x86_64__)
  EXPECT_EQ(library::isa_supported(Isa::avx2),
            __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"));
  EXPECT_EQ(library::isa_supported(Isa::avx512_vnni),
            __builtin_cpu_supports("avx512vnni") ||
                library::uses_emulated_instructions(Isa::avx512_vnni));
  // Linux says whether it offers the matrix registers, which it can only on a CPU that has them.
  std::uint64_t offered = 0;
#if defined(__linux__)
  syscall(SYS_arch_prctl, 0x1021, &offered);
#endif
  EXPECT_EQ(library::isa_supported(Isa::amx),
            (offered >> 18 & 1) != 0 && !library::uses_emulated_instructions(Isa::avx512_vnni));
  EXPECT_FALSE(library::isa_built_in(Isa::neon_dotprod));
#elif defined(__aarch64__)
  EXPECT_EQ(library::isa_supported(Isa::neon_dotprod), (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0);
  EXPECT_EQ(library::isa_supported(Isa::neon_i8mm), (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0);
  EXPECT_FALSE(library::isa_built_in(Isa::avx2));
#endif
}

// CTest runs this with and without QKERN_ISA.
TEST(Dispatch, AutomaticMeansTheEnvironmentsTierOrElseTheBest) {
  Isa best = Isa::reference;
  for (const Isa isa : all_isas) {
    if (library::isa_supported(isa)) best = isa;
  }
  EXPECT_EQ(isa_name(library::best_isa()), isa_name(best));

  const char* forced = std::getenv("QKERN_ISA");
  const std::string_view expected = forced ? forced : isa_name(best);
  EXPECT_EQ(isa_name(library::default_isa()), expected);
}

TEST(Dispatch, TheDefaultRefusesATierThatTheCpuLacks) {
  const Isa before = library::default_isa();
  for (const Isa isa : all_isas) {
    if (library::isa_supported(isa)) continue;
    EXPECT_TRUE(is_refused([=] { library::set_default_isa(isa); }, {isa_name(isa)}));
  }
  EXPECT_EQ(library::default_isa(), before);
}

// Tiers sum floats in different orders, so the bits of a product tell which one ran.
TEST_P(Tier, AutomaticFollowsTheDefault) {
  Random random(1);
  const std::vector<float> w = random.gaussians(19 * 640), a = random.gaussians(3 * 640);
  const Isa before = library::default_isa();
  for (const WeightClass format : kWeightClasses) {
    const AnyWeights weights = AnyWeights::from_f32(format, w, 19, 640);
    library::set_default_isa(isa());
    const std::vector<float> automatic = multiply(weights, a, 3, {});
    library::set_default_isa(Isa::automatic);
    EXPECT_EQ(library::default_isa(), before);
    EXPECT_TRUE(same_bits(automatic, multiply(weights, a, 3, options()))) << format;
  }
}

TEST_P(Tier, WeightsPackedByAnyTierGiveTheSameResults) {
  constexpr size_t kRows = 35;
  Random random(2);
  for (const Product product : kProducts) {
    const size_t k = cols_for(product.format, 301);
    const std::vector<float> w = random_matrix(kRows, k, random), a = random_matrix(5, k, random);
    const auto multiply_packed_by = [&](Isa packer) {
      return multiply(AnyWeights::from_f32(product.format, w, kRows, k, {.isa = packer}), a, 5,
                      product.options(isa()));
    };
    const std::vector<float> expected = multiply_packed_by(isa());
    for (const Isa packer : all_isas) {
      if (!library::isa_supported(packer)) continue;
      EXPECT_TRUE(same_bits(multiply_packed_by(packer), expected))
          << product << " packed by " << isa_name(packer);
    }
  }
}

}  // namespace
}  // namespace qkern::test
