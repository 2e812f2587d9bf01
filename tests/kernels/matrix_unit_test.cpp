// The amx tier shares its thread's matrix registers with other libraries.
#include <array>

#include "kernels/format_samples.hpp"

namespace qkern::test {
namespace {

#if defined(__x86_64__)
TEST(MatrixUnit, IsLeftAsItWasFound) {
  if (!library::isa_supported(Isa::amx)) GTEST_SKIP() << "this CPU lacks AMX";
  Random random(1);
  const Weights weights = random_weights(Format::row_int8, 20, 96, random);
  const std::vector<float> a = random.gaussians(20 * 96);

  using Shapes = std::array<uint8_t, 64>;
  Shapes in_use{1};
  in_use[16] = 32, in_use[48] = 3;  // register 0 has 3 rows of 32 bytes
  for (const Shapes& before : {in_use, Shapes{}}) {
    asm volatile("ldtilecfg %0" : : "m"(before));
    multiply(weights, a, 20, {1, Activations::int8_row, Isa::amx});
    EXPECT_EQ(last_product_path().isa, Isa::amx);
    Shapes after;
    asm volatile("sttilecfg %0" : "=m"(after));
    EXPECT_EQ(after, before);
  }
}
#endif

}  // namespace
}  // namespace qkern::test
