// qkern's matmul with int8 activations. As a plug-in it shows the noise of a race, or what a
// change has gained.
#include <string>

#include "peers/plugins/adapter.hpp"
#include "peers/plugins/qkern_product.hpp"

const qkern_kernel* qkern_kernels_v1(size_t* count) {
  using namespace qkern::bench::versus;
  static constexpr qkern_kernel kKernel =
      kernel_of<QkernProduct<qkern::Activations::int8>>("qkern");
  *count = 1;
  return &kKernel;
}

const qkern_about* qkern_about_v1() {
  using namespace qkern::bench::versus;
  static const std::string kVersion = "qkern on " + std::string(isa_name(qkern::default_isa()));
  static const qkern_about kAbout{kVersion.c_str(), nullptr,
                                  accepts_by_index<QkernProduct<qkern::Activations::int8>>};
  return &kAbout;
}
