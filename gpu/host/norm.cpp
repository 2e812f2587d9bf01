#include <qkern/gpu/norm.hpp>

#include "host/arguments.hpp"
#include "kernels/problems.hpp"

namespace qkern::gpu {
namespace {

// An empty beta makes it an RMS norm.
void normalize(const Arguments& check, DeviceSpan<const float> x, DeviceSpan<const float> gamma,
               DeviceSpan<const float> beta, float eps, DeviceSpan<float> out, Launch launch) {
  const std::size_t cols = gamma.size();
  check.whole_rows(x.size(), cols);
  check.epsilon(eps);
  const Extent written = check.holds_exactly("out", out, x.size());
  check.apart(written, {check.holds("gamma", gamma, cols), check.holds("beta", beta, beta.size())});
  if (out.data() != x.data()) check.apart(written, {check.holds("x", x, x.size())});
  if (x.empty()) return;

  const std::size_t rows = x.size() / cols;
  kernels::run(kernels::Norm{.x = {x.data(), rows, cols},
                             .gamma = {gamma.data(), 1, cols},
                             .beta = {beta.data(), beta.size() / cols, cols},
                             .eps = eps,
                             .out = {out.data(), rows, cols}},
               launch);
}

}  // namespace

void layer_norm_rows(DeviceSpan<const float> x, DeviceSpan<const float> gamma,
                     DeviceSpan<const float> beta, float eps, DeviceSpan<float> out,
                     Launch launch) {
  const Arguments check("gpu::layer_norm_rows");
  check.holds_exactly("beta", beta, gamma.size());
  normalize(check, x, gamma, beta, eps, out, launch);
}

void rms_norm_rows(DeviceSpan<const float> x, DeviceSpan<const float> gamma, float eps,
                   DeviceSpan<float> out, Launch launch) {
  normalize(Arguments("gpu::rms_norm_rows"), x, gamma, {}, eps, out, launch);
}

}  // namespace qkern::gpu
