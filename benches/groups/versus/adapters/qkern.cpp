// qkern's matmul with int8 activations. As a plug-in it shows the noise of a race, or what a
// change has gained.
#include <string>

#include "groups/versus/adapters/adapter.hpp"
#include "groups/versus/adapters/qkern_product.hpp"

using namespace qkern::bench::versus;
using Exports = Kernels<QkernProduct<qkern::Activations::int8>>;

const qkern_kernel* qkern_kernels_v1(size_t* count) {
  return Exports::list({"qkern"}, count);
}

const qkern_about* qkern_about_v1() {
  return Exports::about("qkern on " + std::string(isa_name(qkern::default_isa())));
}
