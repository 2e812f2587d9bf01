// The XNNPACK that Debian 12 ships, which has no int4 and cannot quantize activations in the call.
#define QKERN_XNNPACK_2022

#include "peers/plugins/adapter.hpp"
#include "peers/plugins/xnnpack_qs8.hpp"

const qkern_kernel* qkern_kernels_v1(size_t* count) {
  using namespace qkern::bench::versus;
  static constexpr qkern_kernel kKernel = kernel_of<Qs8Product>("xnnpack_qs8");
  *count = 1;
  return &kKernel;
}

const qkern_about* qkern_about_v1() {
  using namespace qkern::bench::versus;
  static constexpr qkern_about kAbout{QKERN_XNNPACK_VERSION ", 2022 interface",
                                      "AVX2 AVX512 DOTPROD", accepts_by_index<Qs8Product>};
  return &kAbout;
}
