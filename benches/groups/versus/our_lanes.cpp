// qkern's own lanes. Those of its classes are held to its promises, as its other rows are.
#include <qkern/norm.hpp>
#include <qkern/qgemm.hpp>

#include "groups/versus/adapters/adapter.hpp"
#include "groups/versus/adapters/problems.hpp"
#include "groups/versus/adapters/qkern_product.hpp"
#include "groups/versus/contests.hpp"
#include "groups/versus/peers.hpp"
#include "support/race_names.hpp"
#include "workloads/core_workloads.hpp"

namespace qkern::bench::versus {
namespace {

// Scales of 1 make the output the integer sum that the peers give; it is still scaled and rounded.
class ExactProduct : public Takes<kInt8Problem> {
 public:
  explicit ExactProduct(const qkern_problem& problem)
      : problem_(problem),
        weights_(Int8Weights::from_i8(
            {static_cast<const std::int8_t*>(problem.weights), problem.weight_bytes},
            Buffer<float>(problem.n, 1), problem.n, problem.k)) {}

  void run(const void* a, void* out) const {
    qgemm_i8_simd(weights_, {static_cast<const std::int8_t*>(a), problem_.m * problem_.k}, 1,
                  problem_.m, {}, {static_cast<std::int32_t*>(out), problem_.m * problem_.n},
                  {.threads = problem_.threads});
  }

 private:
  qkern_problem problem_;
  Int8Weights weights_;
};

class LayerNorm : public Takes<kNormProblem> {
 public:
  explicit LayerNorm(const qkern_problem& problem) : problem_(problem) {}

  void run(const float* x, float* out) const {
    const auto* gamma = static_cast<const float*>(problem_.weights);
    const std::size_t width = problem_.n;
    layer_norm_rows({x, problem_.m * width}, {gamma, width}, {gamma + width, width}, kNormEps,
                    {out, problem_.m * width}, {.threads = problem_.threads});
  }

 private:
  qkern_problem problem_;
};

using OurKernels = Kernels<QkernProduct<Activations::int8>, QkernProduct<Activations::int8_row>,
                           QkernProduct<Activations::bf16>, QkernProduct<Activations::f32>,
                           ExactProduct, LayerNorm>;

const qkern_kernel* list_our_kernels(std::size_t* count) {
  return OurKernels::list({kOurLane, kRowLane, kBf16Lane, "qkern_f32", "qkern_exact", "qkern_norm"},
                          count);
}

const qkern_about* about_our_kernels() {
  return OurKernels::about("");
}

}  // namespace

Peer our_library() {
  Lane exact = int8_lane(kOurLane, Int8Types::s8_to_s32, 0, Multiplier::int8);
  exact.kernel_name = "qkern_exact";
  Peer library{"qkern",
               "",
               {{kOurLane},
                {kRowLane, {"row_int8", "row_int4"}},
                {kBf16Lane, {"bf16"}, kBf16Lane, Multiplier::bf16},
                exact,
                norm_lane(kOurLane, "qkern_norm")}};
  for (const auto& [subject, kernel, activations] : {std::tuple(kInt4, kOurLane, Activations::int8),
                                                     {kInt4F32, "qkern_f32", Activations::f32}}) {
    const Accuracy promise = accuracy_of(activations);
    library.lanes.push_back(int4_lane(kBlockLane, subject, kernel, promise));
    library.lanes.push_back(
        on_own_weights(int4_lane(kRowLane, subject, kernel, promise), Format::row_int4));
  }
  library.connect(Plugin::from_exports("qkern", list_our_kernels, about_our_kernels));
  return library;
}

}  // namespace qkern::bench::versus
