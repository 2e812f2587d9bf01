// Includes the whole library but calls only the arena and the norms.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <exception>

#include <qkern/qkern.hpp>

int main() try {
  qkern::WeightArena arena(64);
  const std::span<float> out = *arena.alloc_f32(2);
  const float x[] = {1.0f, 3.0f}, gamma[] = {2.0f, 2.0f}, beta[] = {0.0f, 0.0f};
  qkern::layer_norm(x, gamma, beta, 0.0f, out);
  qkern::rms_norm(out, gamma, 0.0f, out);
  return std::fabs(out[0] + 2.0f) + std::fabs(out[1] - 2.0f) < 1e-4f ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::puts(error.what());
  return EXIT_FAILURE;
}
