// No thread count changes a bit of a result, and any number of threads may call at once.
#include <atomic>
#include <chrono>
#include <thread>

#include <qkern/engine/team.hpp>

#include "kernels/suite.hpp"

namespace qkern::test {
namespace {

constexpr int kThreadCounts[] = {0, 2, 3, 7};

// Wide, tall, one row, and fewer tiles than threads.
constexpr Shape kShapes[] = {{9, 203, 160}, {75, 20, 96}, {1, 530, 288}, {2, 3, 32}};

TEST_P(Tier, QgemmIsExactOnAnyNumberOfThreads) {
  Random random(1);
  for (const Shape shape : {kShapes[0], kShapes[1], kShapes[2], kShapes[3], {70, 130, 1100}}) {
    const Int8Problem problem = random_int8_problem(shape, random);
    const std::vector<int32_t> expected = oracle::qgemm(problem);
    for (const int threads : kThreadCounts) {
      SCOPED_TRACE(testing::Message() << shape << " on " << threads << " threads");
      ASSERT_TRUE(same_bits(qgemm_unpacked(problem, options(threads)), expected));
      ASSERT_TRUE(same_bits(qgemm_packed(problem, options(threads)), expected));
    }
  }
}

TEST_P(Tier, KernelsWorkWhileTheirThreadExits) {
  Random random(5);
  const Int8Problem problem = random_int8_problem({64, 256, 256}, random);
  std::vector<std::vector<int32_t>> results;
  call_on_a_thread_and_as_it_exits(
      [&, chosen = options()] { results.push_back(qgemm_unpacked(problem, chosen)); });
  ASSERT_EQ(results.size(), 2u);
  const std::vector<int32_t>& late = results.back();
  EXPECT_TRUE(same_bits(late, oracle::qgemm(problem)));
}

void expect_products_ignore_the_thread_count(Shape shape, Isa isa) {
  Random random(2);
  const std::vector<float> w = random_matrix(shape.n, shape.k, random);
  const std::vector<float> a = random_matrix(shape.m, shape.k, random);
  for (const Product product : kProducts) {
    const auto pack_and_multiply = [&](int threads) {
      const Options options = product.options(isa, threads);
      return multiply(AnyWeights::from_f32(product.format, w, shape.n, shape.k, options), a,
                      shape.m, options);
    };
    const std::vector<float> expected = pack_and_multiply(1);
    for (const int threads : kThreadCounts) {
      ASSERT_TRUE(same_bits(pack_and_multiply(threads), expected))
          << product << ' ' << shape << " on " << threads << " threads";
    }
  }
}

TEST_P(Tier, ProductsIgnoreTheThreadCount) {
  for (const Shape shape : kShapes) expect_products_ignore_the_thread_count(shape, isa());
}

TEST_P(LargeTier, ProductsIgnoreTheThreadCount) {
  expect_products_ignore_the_thread_count({101, 70, 1056}, isa());
  expect_products_ignore_the_thread_count({1, 1100, 2080}, isa());
}

TEST_P(Tier, NormsAndQuantizersIgnoreTheThreadCount) {
  Random random(3);
  const std::vector<float> x = random_matrix(301, 333, random);
  const std::vector<float> gamma = random.gaussians(333);
  const auto run_all = [&](int threads) {
    std::vector<float> out(3 * x.size());
    const auto third = [&](size_t i) { return span(out).subspan(i * x.size(), x.size()); };
    library::layer_norm_rows(x, gamma, gamma, 1e-5f, third(0), options(threads));
    library::rms_norm_rows(x, gamma, 1e-5f, third(1), options(threads));
    std::vector<uint8_t> packed((x.size() + 1) / 2);
    const float scale = library::quantize_f32_to_int4(x, packed, options(threads));
    library::dequantize_int4_to_f32(packed, scale, x.size(), third(2), options(threads));
    return out;
  };
  const std::vector<float> expected = run_all(1);
  for (const int threads : kThreadCounts) EXPECT_TRUE(same_bits(run_all(threads), expected));
}

// An exception that escaped a parallel region would end the program.
TEST_P(Tier, ThreadedPackingRefusesTheFirstNonFiniteValue) {
  std::vector<float> w(300 * 512, 1.0f);
  w[140'001] = kNan;
  w[150'002] = kInfinity;
  for (const WeightClass format : kWeightClasses) {
    EXPECT_TRUE(
        is_refused([&] { AnyWeights::from_f32(format, w, 300, 512, options(3)); }, {"140001"}))
        << format;
  }
}

// Callers share weights but have their own activations, each of another size, so that scratch
// memory shared by mistake would show.
class Callers {
 public:
  static constexpr int kCount = 4;

  explicit Callers(Options options) : options_(options) {
    Random random(4);
    const std::vector<float> w = random_matrix(kRows, kCols, random);
    for (const Product product : kProducts) {
      weights_.push_back(AnyWeights::from_f32(product.format, w, kRows, kCols, options));
    }
    for (size_t caller = 0; caller < kCount; ++caller) {
      const size_t m = 1 + 4 * caller;
      problems_.push_back(random_int8_problem({m, kRows, kCols}, random));
      activations_.push_back(random_matrix(m, kCols, random));
      expected_.push_back(run_products(caller));
    }
  }

  void call_repeatedly(size_t caller) const {
    const std::vector<int32_t> exact = oracle::qgemm(problems_[caller]);
    for (int round = 0; round < 10; ++round) {
      ASSERT_TRUE(same_bits(qgemm_unpacked(problems_[caller], options_), exact));
      ASSERT_TRUE(same_bits(run_products(caller), expected_[caller]));
    }
  }

 private:
  static constexpr size_t kRows = 70, kCols = 96;

  std::vector<float> run_products(size_t caller) const {
    std::vector<float> all;
    for (size_t i = 0; i < weights_.size(); ++i) {
      const auto out = multiply(weights_[i], activations_[caller], problems_[caller].shape.m,
                                kProducts[i].options(options_.isa, options_.threads));
      all.insert(all.end(), out.begin(), out.end());
    }
    return all;
  }

  Options options_;
  std::vector<AnyWeights> weights_;
  std::vector<Int8Problem> problems_;
  std::vector<std::vector<float>> activations_;
  std::vector<std::vector<float>> expected_;
};

TEST_P(Tier, ManyThreadsMayCallAtOnce) {
  for (const int threads : {1, 2}) {
    const Callers callers(options(threads));
    std::vector<std::jthread> running(Callers::kCount);
    for (size_t caller = 0; caller < running.size(); ++caller) {
      running[caller] = std::jthread([&, caller] { callers.call_repeatedly(caller); });
    }
  }
}

TEST(Team, AHelperWorksWhileTheCallerWaitsAndAgainAfterSleeping) {
  std::thread([] {
    for (int call = 0; call < 2; ++call) {
      std::atomic<bool> helper_came = false;
      const auto task = [&](int thread) {
        if (thread != 0) helper_came = true;
        for (int waits = 0; !helper_came && waits < 10'000; ++waits) {
          std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
      };
      const auto call_task = [](const void* context, int thread) noexcept {
        (*static_cast<decltype(&task)>(context))(thread);
      };
      detail::Team::of_this_thread()->run(2, {call_task, &task});
      EXPECT_TRUE(helper_came);
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  }).join();
}

#ifdef _OPENMP
TEST_P(Tier, CallsMayComeFromInsideAParallelRegion) {
  for (const int threads : {0, 1, 3}) {
    const Callers callers(options(threads));
#pragma omp parallel for num_threads(Callers::kCount)
    for (size_t caller = 0; caller < Callers::kCount; ++caller) callers.call_repeatedly(caller);
  }
}
#endif

}  // namespace
}  // namespace qkern::test
