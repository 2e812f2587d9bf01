// qkern's matmul with int8 activations. qkern-bench links this file as the lane that the others are
// paired with. Loaded as a plug-in too, it shows the noise of a race, or what a change has gained.
#include <qkern/matmul.hpp>
#include <qkern/weights.hpp>
#include <string>

#include "peers/plugins/adapter.hpp"

namespace qkern::bench::versus {
namespace {

class QkernProduct {
 public:
  static bool accepts(const qkern_problem& problem) {
    const std::optional<Format> format = parse_format(problem.format);
    return format && problem.k % block_depth(*format) == 0;
  }

  explicit QkernProduct(const qkern_problem& problem)
      : weights_(Weights::from_bytes(
            parse_format(problem.format).value(),
            {static_cast<const std::byte*>(problem.weights), problem.weight_bytes}, problem.n,
            problem.k)),
        m_(problem.m),
        options_{.threads = problem.threads, .activations = Activations::int8} {}

  void run(const float* a, float* out) const {
    matmul(weights_, {a, m_ * weights_.cols()}, m_, {out, m_ * weights_.rows()}, {}, options_);
  }

 private:
  Weights weights_;
  std::size_t m_;
  Options options_;
};

}  // namespace
}  // namespace qkern::bench::versus

const qkern_kernel* qkern_kernels_v1(size_t* count) {
  using namespace qkern::bench::versus;
  static constexpr qkern_kernel kKernel = kernel_of<QkernProduct>("qkern");
  *count = 1;
  return &kKernel;
}

const qkern_about* qkern_about_v1() {
  using namespace qkern::bench::versus;
  static const std::string kVersion = "qkern on " + std::string(isa_name(qkern::default_isa()));
  static const qkern_about kAbout{kVersion.c_str(), nullptr, accepts_by_index<QkernProduct>};
  return &kAbout;
}
