// A C++ plug-in for f32 weights whose outputs are GAIN times the right ones. GCC makes its list of
// kernels a unique symbol, which two builds would share.
#include <qkern/plugin.h>

#include <numeric>
#include <string_view>

struct Twin {
  static void* prepare(const qkern_problem* problem) {
    return std::string_view(problem->format) == "f32" ? const_cast<qkern_problem*>(problem)
                                                      : nullptr;
  }

  static void run(void* state, const float* a, float* out) {
    const auto& p = *static_cast<const qkern_problem*>(state);
    for (size_t i = 0; i < p.m * p.n; ++i) {
      const float* row = a + i / p.n * p.k;
      out[i] =
          GAIN * std::inner_product(row, row + p.k,
                                    static_cast<const float*>(p.weights) + i % p.n * p.k, 0.0F);
    }
  }

  static constexpr qkern_kernel kKernels[] = {{"twin", prepare, run, nullptr}};
};

const qkern_kernel* qkern_kernels_v1(size_t* count) {
  *count = 1;
  return Twin::kKernels;
}
