// gpu/ and kernel_server/ in a build without the GPU library.
#include "harness/group.hpp"

namespace qkern::bench {
namespace {

Group left_out(const char* name) {
  return {.name = name, .add_rows = [name](Registry& registry) {
            registry.unavailable(name, QKERN_GPU_OFF_REASON);
          }};
}

const Registration kGpu{left_out("gpu")};
const Registration kKernelServer{left_out("kernel_server")};

}  // namespace
}  // namespace qkern::bench
