// The XNNPACK that Debian 12 ships, which has no int4 and cannot quantize activations in the call.
#define QKERN_XNNPACK_2022

#include "groups/versus/adapters/adapter.hpp"
#include "groups/versus/adapters/xnnpack_qs8.hpp"

using namespace qkern::bench::versus;
using Exports = Kernels<Qs8Product>;

const qkern_kernel* qkern_kernels_v1(size_t* count) {
  return Exports::list({"xnnpack_qs8"}, count);
}

const qkern_about* qkern_about_v1() {
  return Exports::about(QKERN_XNNPACK_VERSION ", 2022 interface", "AVX2 AVX512 DOTPROD");
}
