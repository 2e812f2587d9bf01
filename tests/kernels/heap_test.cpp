// What the kernels and the weights take from the heap.
#include <functional>
#include <thread>

#include <qkern/arena.hpp>

#include "kernels/heap_meter.hpp"
#include "kernels/suite.hpp"

namespace qkern::test {
namespace {

size_t allocations_once_warm(const std::function<void()>& call) {
  call();
  const HeapMeter meter;
  call();
  return meter.allocations();
}

// A new thread starts with no scratch memory.
std::ptrdiff_t peak_bytes_on_a_new_thread(const std::function<void()>& call) {
  const HeapMeter meter;
  std::thread(call).join();
  return meter.peak_bytes_held();
}

TEST_P(Tier, WarmProductsDoNotAllocate) {
  Random random(1);
  for (const Shape shape : {Shape{1, 130, 288}, {5, 40, 64}, {70, 130, 544}}) {
    const Int8Problem p = random_int8_problem(shape, random);
    const AnyWeights packed = AnyWeights::from_i8(p.b, p.b_scales, shape.n, shape.k, options());
    std::vector<int32_t> exact(shape.m * shape.n);
    for (const int threads : {0, 1}) {
      const auto both_forms = [&] {
        library::qgemm_i8_simd(shape.m, shape.n, shape.k, p.a, 1.0f, p.b, p.b_scales, p.bias, exact,
                               options(threads));
        packed.qgemm(p.a, 1.0f, shape.m, p.bias, exact, options(threads));
      };
      EXPECT_EQ(allocations_once_warm(both_forms), 0u) << shape << ", threads " << threads;
    }

    const std::vector<float> w(shape.n * shape.k, 1.0f), a(shape.m * shape.k, 1.0f);
    std::vector<float> out(shape.m * shape.n);
    for (const Product product : kProducts) {
      const AnyWeights weights =
          AnyWeights::from_f32(product.format, w, shape.n, shape.k, options());
      const auto gemm = [&] { weights.gemm(a, 1.0f, shape.m, out, product.options(isa())); };
      EXPECT_EQ(allocations_once_warm(gemm), 0u) << product << ' ' << shape;
    }
  }
}

TEST_P(Tier, WarmThreadedProductsDoNotAllocate) {
  const std::vector<float> w(200 * 64, 1.0f), a(20 * 64, 1.0f);
  std::vector<float> out(20 * 200);
  const auto weights = AnyWeights::from_f32(WeightClass::block_int4, w, 200, 64, options());
  EXPECT_EQ(allocations_once_warm([&] { weights.gemm(a, 1.0f, 20, out, options(3)); }), 0u);
}

TEST_P(LargeTier, ScratchStaysUnder16MiBOnManyThreads) {
  constexpr Shape kShape{512, 4096, 2048};
  if (isa() != library::best_isa()) return;
  const std::vector<int8_t> a8(kShape.m * kShape.k, 1), b(kShape.n * kShape.k, 1);
  const std::vector<float> a(a8.size(), 1.0f), scales(kShape.n, 1.0f);
  std::vector<int32_t> exact(kShape.m * kShape.n);
  std::vector<float> out(exact.size());
  const auto weights = AnyWeights::from_i8(b, scales, kShape.n, kShape.k, options());
  for (const int threads : {128, 400}) {
    int threads_used = 0;
    const auto every_kind = [&] {
      library::qgemm_i8_simd(kShape.m, kShape.n, kShape.k, a8, 1.0f, b, scales, {}, exact,
                             options(threads));
      weights.gemm(a, 1.0f, kShape.m, out, {threads, Activations::f32, isa()});
      weights.gemm(a, 1.0f, kShape.m, out, {threads, Activations::int8, isa()});
      threads_used = last_product_path().threads;  // each thread has its own record
    };
    const std::ptrdiff_t peak = peak_bytes_on_a_new_thread(every_kind);
    RecordProperty("bytes_on_" + std::to_string(threads), static_cast<int>(peak));
    EXPECT_LT(peak, 16 << 20) << threads << " threads";
    EXPECT_GT(threads_used, 120);
    EXPECT_NEAR(out.back(), 2048, 1e-2);
  }
}

TEST_P(Tier, ACallWhileItsThreadExitsKeepsNoMemory) {
  Random random(5);
  const Int8Problem problem = random_int8_problem({64, 256, 256}, random);
  const std::function<void()> call = [&, chosen = options()] { qgemm_unpacked(problem, chosen); };
  const HeapMeter meter;
  call_on_a_thread_and_as_it_exits(call);
  EXPECT_EQ(meter.bytes_held(), 0);
}

TEST_P(Tier, WarmNormsAndQuantizersDoNotAllocate) {
  const std::vector<float> x(4 * 768, 1.0f), gamma(768, 1.0f);
  std::vector<float> out(x.size());
  std::vector<uint8_t> packed(x.size() / 2);
  const auto call_each = [&] {
    library::layer_norm(gamma, gamma, gamma, 1e-5f, span(out).first(768), options(0));
    library::rms_norm(gamma, gamma, 1e-5f, span(out).first(768), options(0));
    library::layer_norm_rows(x, gamma, gamma, 1e-5f, out, options(0));
    library::rms_norm_rows(x, gamma, 1e-5f, out, options(0));
    library::quantize_f32_to_int4(x, packed, options(0));
    library::dequantize_int4_to_f32(packed, 1.0f, x.size(), out, options(0));
  };
  EXPECT_EQ(allocations_once_warm(call_each), 0u);
}

// A copy of all the activations, or a sum for every output, would pass the limit in one of these.
TEST_P(LargeTier, ScratchStaysUnder16MiB) {
  constexpr std::ptrdiff_t kLimit = 16 << 20;
  for (const Shape shape : {Shape{17'000, 2, 1024}, {300, 2, 65'536}, {70'000, 64, 32}}) {
    const std::vector<int8_t> a8(shape.m * shape.k, 1), b(shape.n * shape.k, 1);
    const std::vector<float> a(a8.size(), 1.0f), w(b.size(), 1.0f);
    std::vector<int32_t> exact(shape.m * shape.n);
    std::vector<float> out(exact.size());

    const AnyWeights packed = AnyWeights::from_i8(b, w, shape.n, shape.k, options());
    const auto both_forms = [&] {
      library::qgemm_i8_simd(shape.m, shape.n, shape.k, a8, 1.0f, b, w, {}, exact, options());
      packed.qgemm(a8, 1.0f, shape.m, {}, exact, options());
    };
    EXPECT_LT(peak_bytes_on_a_new_thread(both_forms), kLimit) << shape;
    EXPECT_EQ(exact.back(), static_cast<int32_t>(shape.k)) << shape;

    for (const Product product : kProducts) {
      const AnyWeights weights =
          AnyWeights::from_f32(product.format, w, shape.n, shape.k, options());
      const auto gemm = [&] { weights.gemm(a, 1.0f, shape.m, out, product.options(isa())); };
      EXPECT_LT(peak_bytes_on_a_new_thread(gemm), kLimit) << product << ' ' << shape;
      EXPECT_NEAR(out.back() / static_cast<float>(shape.k), 1.0f, 1e-2) << product << ' ' << shape;
    }
  }
}

TEST_P(Tier, WeightsHoldOneCopyAndReportItsSize) {
  constexpr size_t kSize = 256;
  const std::vector<float> w(kSize * kSize, 1.0f);
  for (const WeightClass format : kWeightClasses) {
    const AnyWeights warm_up = AnyWeights::from_f32(format, w, kSize, kSize, options());
    const HeapMeter meter;
    const AnyWeights weights = AnyWeights::from_f32(format, w, kSize, kSize, options());
    // The allocator's rounding and this suite's wrapper make the difference.
    EXPECT_NEAR(static_cast<double>(meter.bytes_held()),
                static_cast<double>(weights.memory_bytes()), 4096 + 512)
        << format;

    WeightArena arena(weights.memory_bytes());
    const HeapMeter arena_meter;
    const AnyWeights placed =
        AnyWeights::from_f32(format, w, kSize, kSize, options(), arena.resource());
    EXPECT_LT(arena_meter.bytes_held(), 512) << format;
  }
}

}  // namespace
}  // namespace qkern::test
