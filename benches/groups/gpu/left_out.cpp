// gpu/ and kernel_server/ in a build without the GPU library.
#include "groups/gpu/model_filter.hpp"
#include "harness/group.hpp"

namespace qkern::bench {
namespace {

Group left_out(const char* name) {
  return {.name = name, .add_rows = [name](Registry& registry) {
            // Given no names, the registry would warn because --model's filter mentions gpu.
            std::vector<std::string> names;
            if (comes_with_cpu_rows(registry, "gpu/gguf/products_a8/1")) {
              names.push_back(std::string(name) + '/');
            }
            registry.unavailable(name, QKERN_GPU_OFF_REASON, names);
          }};
}

const Registration kGpu{left_out("gpu")};
const Registration kKernelServer{left_out("kernel_server")};

}  // namespace
}  // namespace qkern::bench
