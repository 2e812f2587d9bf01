// What the calls for engines take from the heap.
#include <thread>

#include "kernels/format_samples.hpp"
#include "kernels/heap_meter.hpp"

namespace qkern::test {
namespace {

TEST_P(Tier, WarmExpertsAllocateNothingHoweverTheChoicesFall) {
  Random random(1);
  const std::vector<Weights> experts(40, random_weights(Format::q4_k, 20, 256, random));
  const std::vector<float> a = random_matrix(20, 256, random);
  std::vector<float> out(size_t{20} * 2 * 20);
  std::vector<int32_t> spread(40), together(40, 7), none(40, -1);
  for (size_t i = 0; i < spread.size(); ++i) spread[i] = static_cast<int32_t>(i);
  for (const int threads : {0, 1, 2}) {
    // A new thread starts with no scratch memory.
    std::thread([&, chosen = Options{threads, Activations::int8, isa()}] {
      matmul_experts(experts, {isa() == Isa::reference ? spread : none, 2}, a, 20, out, chosen);
      const HeapMeter meter;
      matmul_experts(experts, {spread, 2}, a, 20, out, chosen);
      matmul_experts(experts, {together, 2}, a, 20, out, chosen);
      EXPECT_EQ(meter.allocations(), 0u);
    }).join();
  }
}

TEST(BorrowedWeights, PackInPlaceWithLittleMemoryAndAreViewedWithNone) {
  constexpr size_t kRows = 4096, kCols = 2048;
  const detail::Buffer buffer(Weights::bytes_needed(Format::row_int8, kRows, kCols), nullptr);
  const span memory(buffer.data(), buffer.size());
  std::ranges::fill(memory, std::byte{1});
  const HeapMeter packing;
  Weights::pack_into(Format::row_int8, memory, kRows, kCols, memory);
  EXPECT_LT(packing.peak_bytes_held(), 2 << 20);

  const HeapMeter viewing;
  const Weights whole = Weights::view(Format::row_int8, memory, kRows, kCols);
  const Weights part = whole.slice(16, 100);
  EXPECT_EQ(Weights(part).rows(), 100u);
  EXPECT_EQ(viewing.allocations(), 0u);
}

}  // namespace
}  // namespace qkern::test
