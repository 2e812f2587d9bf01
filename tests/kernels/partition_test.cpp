// What the partition predicts for machines with many cores.
#include <algorithm>

#include <qkern/engine/partition.hpp>

#include "kernels/format_samples.hpp"

namespace qkern::test {
namespace {

struct Shares {
  std::vector<size_t> work;  // tiles times panels, for each thread
  std::vector<int> owners;   // of each tile of each panel, in turn; -1 if it has none or two
};

Shares shares_of(size_t threads, size_t tiles, size_t panels) {
  const detail::Partition partition(threads, tiles, panels, (tiles + 19) / 20, 8);
  Shares shares{std::vector<size_t>(threads), std::vector(tiles * panels, -2)};
  for (size_t patch = 0; patch < partition.patches(); ++patch) {
    const auto [rows, columns] = partition.place_of(patch);
    const size_t thread = patch / (partition.patches() / partition.threads());
    EXPECT_LE(columns.end(panels) - columns.start(panels), 8u);
    EXPECT_LE(rows.end(tiles) - rows.start(tiles), 20u);
    for (size_t panel = columns.start(panels); panel < columns.end(panels); ++panel) {
      for (size_t tile = rows.start(tiles); tile < rows.end(tiles); ++tile) {
        int& owner = shares.owners[panel * tiles + tile];
        owner = owner == -2 ? static_cast<int>(thread) : -1;
        ++shares.work[thread];
      }
    }
  }
  return shares;
}

// The outputs of Llama 3's 1B and 8B matrices, at one row and at 512 in tiles of 6.
TEST(Partition, TheBusiestThreadIsWithinATenthOfAnEvenShare) {
  for (const size_t n : {512u, 2048u, 3072u, 4096u, 8192u, 14'336u, 128'256u}) {
    for (const size_t tiles : {1u, 86u}) {
      for (const size_t threads : {8u, 12u, 16u, 24u, 32u, 48u, 64u, 96u, 128u}) {
        if (tiles > 1 && n > 20'000 && threads != 96) continue;
        const size_t panels = n / 16;
        const Shares shares = shares_of(threads, tiles, panels);
        ASSERT_GE(std::ranges::min(shares.owners), 0) << n << " on " << threads;
        const bool work_enough = tiles == 1 ? panels >= 10 * threads : panels >= threads;
        if (!work_enough) continue;
        EXPECT_LE(std::ranges::max(shares.work) * threads * 10, tiles * panels * 11)
            << n << " outputs, " << tiles << " tiles, " << threads << " threads";
      }
    }
  }
}

// Notes the most outputs in one task's share. A task goes on to help those after it, so they run
// from the last, which is not counted.
class CountingPool final : public ThreadPool {
 public:
  CountingPool(int threads, const std::vector<float>& out) : threads_(threads), out_(out) {}
  [[nodiscard]] int threads() const override { return threads_; }
  void run(int count, Task task) override {
    task(count - 1);
    for (int i = count - 2; i >= 0; --i) {
      const std::ptrdiff_t unwritten = std::ranges::count(out_, 0.0f);
      task(i);
      most_written = std::max(most_written, unwritten - std::ranges::count(out_, 0.0f));
    }
  }

  std::ptrdiff_t most_written = 0;

 private:
  int threads_;
  const std::vector<float>& out_;
};

// The driver chooses what to share out from the width of the tier's tiles.
TEST(Partition, AProductsBusiestThreadIsWithinATenthOfAnEvenShare) {
  for (const auto& [m, n, threads] : {std::tuple<size_t, size_t, int>{1, 2048, 8},
                                      {1, 8192, 12},
                                      {1, 8192, 48},
                                      {1, 128'256, 128},
                                      {512, 2048, 12},
                                      {512, 2048, 48}}) {
    const Weights weights = Weights::from_f32(Format::q4_0, std::vector(n * 32, 1.0f), n, 32);
    std::vector<float> out(m * n, 0.0f);
    CountingPool pool(threads, out);
    matmul(weights, std::vector(m * 32, 1.0f), m, out, {},
           {.threads = threads, .activations = Activations::int8, .pool = &pool});
    const double share =
        static_cast<double>(pool.most_written * threads) / static_cast<double>(m * n);
    EXPECT_NEAR(share, 1, 0.1) << m << 'x' << n << " on " << threads;
  }
}

// Notes which outputs are written once thread `index` has done its own share, and no more.
class OneThreadPool final : public ThreadPool {
 public:
  OneThreadPool(int index, const std::vector<float>& out) : index_(index), out_(out) {}
  [[nodiscard]] int threads() const override { return 16; }
  void run(int count, Task task) override {
    task(index_);
    first_written =
        std::ranges::find_if(out_, [](float value) { return value != 0; }) - out_.begin();
    for (int i = 0; i < count; ++i) task(i);
  }

  std::ptrdiff_t first_written = -1;

 private:
  int index_;
  const std::vector<float>& out_;
};

TEST(Partition, AThreadStartsOnItsOwnWeightsEveryCall) {
  const Weights weights = Weights::from_f32(Format::q4_0, std::vector(4096 * 32, 1.0f), 4096, 32);
  for (const int thread : {3, 7, 3}) {
    std::vector<float> out(4096, 0.0f);
    OneThreadPool pool(thread, out);
    matmul(weights, std::vector(32, 1.0f), 1, out, {},
           {.threads = 16, .activations = Activations::int8, .pool = &pool});
    EXPECT_EQ(pool.first_written, thread * 256);
  }
}

}  // namespace
}  // namespace qkern::test
