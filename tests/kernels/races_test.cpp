// For ThreadSanitizer: products on a caller's pool, on qkern's own threads, and from two callers.
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#include <qkern/qkern.hpp>

#include "../../examples/jthread_pool.hpp"
#include "support/random.hpp"

namespace {

constexpr std::size_t kN = 300, kK = 64;

bool threads_change_no_bit(qkern::ThreadPool* pool) {
  qkern::test::Random random(1);
  const qkern::Options shared{.threads = 3, .activations = qkern::Activations::int8, .pool = pool};
  const auto weights =
      qkern::Weights::from_f32<qkern::Format::q5_1>(random.gaussians(kN * kK), kN, kK, shared);
  qkern::QuantizedActivations quantized;
  for (std::size_t m = 1; m < 60; m += 1 + m / 4) {
    const std::vector<float> a = random.gaussians(m * kK);
    std::vector<float> alone(m * kN), first(m * kN), second(m * kN);
    qkern::matmul(weights, a, m, alone, {}, {.threads = 1, .activations = shared.activations});
    quantized.assign(a, m, kK, shared);
    const qkern::Projection both[] = {{weights, first}, {weights, second}};
    for (int round = 0; round < 4; ++round) qkern::matmul(both, quantized, shared);
    if (first != alone || second != alone || qkern::last_product_path().threads != 3) return false;
  }
  return true;
}

}  // namespace

int main() try {
  JthreadPool pool(3);
  bool own = false;
  std::jthread other([&] { own = threads_change_no_bit(nullptr); });
  const bool lent = threads_change_no_bit(&pool);
  other.join();
  std::printf("a caller's pool: %s; qkern's threads: %s\n", lent ? "same" : "WRONG",
              own ? "same" : "WRONG");
  return lent && own ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::puts(error.what());
  return EXIT_FAILURE;
}
