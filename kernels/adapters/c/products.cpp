// Products and norms.
#include <memory>
#include <vector>

#include <qkern/experts.hpp>
#include <qkern/matmul.hpp>
#include <qkern/norm.hpp>

#include "boundary.hpp"

using namespace qkern;
using namespace qkern::c;

struct qkern_experts {
  std::vector<Weights> matrices;
};

namespace {

size_t value_count(size_t rows, size_t cols) {
  if (cols != 0 && rows > PTRDIFF_MAX / sizeof(float) / cols) {
    throw std::invalid_argument("qkern: rows * cols overflows");
  }
  return rows * cols;
}

}  // namespace

qkern_status qkern_matmul(const qkern_weights* weights, const float* a, size_t a_count, size_t m,
                          float* out, size_t out_count, const qkern_product* product,
                          const qkern_options* options) {
  const qkern_product how = product != nullptr ? *product : qkern_product{};
  return status_of([&] {
    if (how.bias != nullptr && how.bias_count == 0 && qkern_weights_rows(weights) != 0) {
      throw std::invalid_argument("qkern: bias_count is 0, but there is a bias");
    }
    matmul(required("weights", weights)->weights, Strided(buffer("a", a, a_count), how.a_stride), m,
           buffer("out", out, out_count),
           {buffer("bias", how.bias, how.bias_count), how.scale != nullptr ? *how.scale : 1,
            how.accumulate != 0, how.out_stride},
           options_of(options));
  });
}

qkern_status qkern_experts_create(qkern_weights* const* matrices, size_t count,
                                  qkern_experts** experts) {
  return status_of([&] {
    required("experts", experts);
    auto made = std::make_unique<qkern_experts>();
    for (const qkern_weights* matrix : buffer("matrices", matrices, count)) {
      const Weights& whole = required("one of matrices", matrix)->weights;
      made->matrices.push_back(whole.slice(0, whole.rows()));
    }
    *experts = made.release();
  });
}

void qkern_experts_free(qkern_experts* experts) {
  delete experts;
}

qkern_status qkern_matmul_experts(const qkern_experts* experts, const qkern_routing* routing,
                                  const float* a, size_t a_count, size_t m, float* out,
                                  size_t out_count, const qkern_options* options) {
  return status_of([&] {
    const qkern_routing& route = *required("routing", routing);
    matmul_experts(required("experts", experts)->matrices,
                   {buffer("choices", route.choices, route.choice_count), route.used,
                    route.row_per_choice != 0, route.choice_stride},
                   Strided(buffer("a", a, a_count), route.a_stride), m,
                   buffer("out", out, out_count), options_of(options));
  });
}

qkern_status qkern_rms_norm(const float* x, size_t rows, size_t cols, const float* gamma, float eps,
                            float* out, const qkern_options* options) {
  return status_of([&] {
    const size_t count = value_count(rows, cols);
    rms_norm_rows(buffer("x", x, count), buffer("gamma", gamma, cols), eps,
                  buffer("out", out, count), options_of(options));
  });
}

qkern_status qkern_layer_norm(const float* x, size_t rows, size_t cols, const float* gamma,
                              const float* beta, float eps, float* out,
                              const qkern_options* options) {
  return status_of([&] {
    const size_t count = value_count(rows, cols);
    layer_norm_rows(buffer("x", x, count), buffer("gamma", gamma, cols), buffer("beta", beta, cols),
                    eps, buffer("out", out, count), options_of(options));
  });
}
