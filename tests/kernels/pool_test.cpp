// Whose threads do the work: a caller's pool, qkern's own, and those of a forked child.
#include <filesystem>
#include <thread>

#if defined(__linux__)
#include <sys/wait.h>
#include <unistd.h>
#endif

#include "../../examples/jthread_pool.hpp"
#include "kernels/format_samples.hpp"

namespace qkern::test {
namespace {

// Runs the tasks last first on the calling thread, and calls `meanwhile` before each.
class SerialPool final : public ThreadPool {
 public:
  explicit SerialPool(int threads) : threads_(threads) {}
  [[nodiscard]] int threads() const override { return threads_; }
  void run(int count, Task task) override {
    most_tasks = std::max(most_tasks, count);
    while (count-- > 0) {
      meanwhile();
      task(count);
    }
  }

  int most_tasks = 0;
  std::function<void()> meanwhile = [] {};

 private:
  int threads_;
};

class Threads : public testing::Test {
 protected:
  static constexpr size_t kM = 9;
  std::vector<float> product(Options options) const { return multiply(weights_, a_, kM, options); }

  Random random_{1};
  const Weights weights_ = random_weights(Format::q4_k, 200, 256, random_);
  const std::vector<float> a_ = random_.gaussians(kM * 256);
  const std::vector<float> expected_ = product({.threads = 1});
};

TEST_P(Tier, EveryProductSharesItsWorkAmongTheThreadsAskedFor) {
  if (isa() == Isa::reference) return;
  Random random(1);
  for (const Format format : {Format::f16, Format::q5_0, Format::row_int8}) {
    const Weights weights = random_weights(format, 400, 32, random);
    for (const Activations activations : kBothActivations) {
      for (const size_t m : {1u, 20u}) {
        SerialPool pool(5);
        multiply(weights, std::vector(m * 32, 1.0f), m, {3, activations, isa(), &pool});
        EXPECT_EQ(pool.most_tasks, 3) << format << ", m " << m;
        EXPECT_EQ(last_product_path().threads, 3) << format << ", m " << m;
      }
    }
  }
}

TEST_F(Threads, ACallersPoolGivesTheSameBits) {
  JthreadPool pool(3);
  EXPECT_TRUE(same_bits(product({.threads = 8, .pool = &pool}), expected_));
  EXPECT_EQ(last_product_path().threads, 3);
}

TEST_F(Threads, APoolMayRunAnotherProductWhileItsCallerWaits) {
  SerialPool pool(2), inner(2);
  const std::vector<float> other(kM * 256, 3.0f);
  pool.meanwhile = [&] { multiply(weights_, other, kM, {.threads = 2, .pool = &inner}); };
  EXPECT_TRUE(same_bits(product({.threads = 2, .pool = &pool}), expected_));
}

TEST_F(Threads, AnEmptyPoolIsRefused) {
  SerialPool pool(0);
  EXPECT_TRUE(is_refused([&] { product({.pool = &pool}); }, {"options.pool has 0 threads"}));
}

#ifdef _OPENMP
TEST_F(Threads, OpenMpsLimitHolds) {
  product({.threads = 4});
  EXPECT_EQ(last_product_path().threads, std::min(4, omp_get_thread_limit()));
}

TEST_F(Threads, OpenMpPoolRunsOnTheApplicationsTeam) {
  const int usual = omp_get_max_threads();
  omp_set_num_threads(3);
  OpenMpPool pool;
  EXPECT_TRUE(same_bits(product({.threads = 8, .pool = &pool}), expected_));
  EXPECT_EQ(last_product_path().threads, 3);

  std::vector<int> members(3, -1);
  int* const first = members.data();
  pool.run(3, {[](const void* context, int index) noexcept {
                 (*static_cast<int* const*>(context))[index] = omp_get_thread_num();
               },
               &first});
  EXPECT_EQ(members, std::vector({0, 1, 2}));
#pragma omp parallel num_threads(2)
  EXPECT_EQ(pool.threads(), 1);
  omp_set_num_threads(usual);
}
#endif

#if defined(__linux__)
std::ptrdiff_t threads_in_this_process() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

TEST_F(Threads, QkernStartsThoseAskedForUnlessItHasAPool) {
  std::thread([&] {
    JthreadPool pool(3);
    const std::ptrdiff_t before = threads_in_this_process();
    product({.threads = 4, .pool = &pool});
    EXPECT_LE(threads_in_this_process(), before);
    EXPECT_TRUE(same_bits(product({.threads = 4}), expected_));
    EXPECT_EQ(last_product_path().threads, 4);
    EXPECT_GT(threads_in_this_process(), before);
  }).join();
}
#endif

#if defined(__linux__) && defined(_OPENMP)
TEST_F(Threads, AForkedChildHasThreadsOfItsOwn) {
  if (std::getenv("QKERN_TEST_EMULATOR") != nullptr)
    GTEST_SKIP() << "QEMU cannot start threads after a fork";
  int arrived = 0;
#pragma omp parallel num_threads(2) reduction(+ : arrived)
  ++arrived;
  product({.threads = 3});
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    const bool right = product({.threads = 3}) == expected_ && product({}) == expected_;
    _exit(right && threads_in_this_process() >= 3 ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(same_bits(product({.threads = 3}), expected_));
#pragma omp parallel num_threads(2) reduction(+ : arrived)
  ++arrived;
  EXPECT_EQ(arrived, 4);
}
#endif

}  // namespace
}  // namespace qkern::test
