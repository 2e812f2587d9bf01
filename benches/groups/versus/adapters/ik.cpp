// ik_llama.cpp's matrix product. Repacked weights are its best for most shapes, but from about 32
// rows it converts plain ones to 8-bit panels, which can be faster, so both run.
#include <array>
#include <cstring>
#include <new>
#include <stdexcept>
#include <string>
#include <utility>

#include "groups/versus/adapters/adapter.hpp"
#include "groups/versus/adapters/ggml_graph.hpp"

// Exported, but from a header that is not installed.
extern "C" void iqk_repack_tensor(ggml_tensor* tensor);
extern "C" int iqk_repacked_type(const ggml_tensor* tensor);

namespace qkern::bench::versus {
namespace {

struct alignas(64) CacheLine {
  std::array<std::uint8_t, 64> bytes;
};

std::size_t lines_for(std::size_t bytes) {
  return bytes / sizeof(CacheLine) + 1;
}

// All products share one work buffer, as a model's do.
std::uint8_t* work_buffer(std::size_t bytes) {
  static std::vector<CacheLine> lines;
  if (lines.size() < lines_for(bytes)) lines.resize(lines_for(bytes));
  return lines.front().bytes.data();
}

template <bool kRepack>
class IkProduct {
 public:
  // Where nothing can be repacked, the plain lane would repeat the other.
  static bool accepts(const qkern_problem& problem) {
    const std::optional<ggml_type> type = type_of(problem);
    return type && (kRepack || iqk_repacked_type(MulMatGraph(problem).weights()) != int{*type});
  }

  explicit IkProduct(const qkern_problem& problem)
      : graph_(problem), weights_(lines_for(problem.weight_bytes)) {
    graph_.weights()->data = std::memcpy(weights_.data(), problem.weights, problem.weight_bytes);
    if (kRepack) iqk_repack_tensor(graph_.weights());
    plan_ = ggml_graph_plan(graph_.get(), problem.threads);
  }

  void run(const float* a, float* out) {
    graph_.bind(a, out);
    plan_.work_data = work_buffer(plan_.work_size);
    if (ggml_graph_compute(graph_.get(), &plan_) != GGML_STATUS_SUCCESS) {
      throw std::runtime_error("ggml_graph_compute failed");
    }
  }

 private:
  MulMatGraph graph_;
  std::vector<CacheLine> weights_;
  ggml_cplan plan_{};
};

// It has no way to ask about DOTPROD, which its own Arm kernels need; NEON stands in.
std::string instructions() {
  std::string names;
  for (const auto& [name, built] : {std::pair{"AVX2 ", ggml_cpu_has_avx2()},
                                    {"AVX_VNNI ", ggml_cpu_has_avx_vnni()},
                                    {"AVX512 ", ggml_cpu_has_avx512()},
                                    {"AVX512_VNNI ", ggml_cpu_has_avx512_vnni()},
                                    {"AVX512_BF16 ", ggml_cpu_has_avx512_bf16()},
                                    {"DOTPROD ", ggml_cpu_has_neon()},
                                    {"MATMUL_INT8 ", ggml_cpu_has_matmul_int8()}}) {
    if (built != 0) names += name;
  }
  return names;
}

}  // namespace
}  // namespace qkern::bench::versus

using namespace qkern::bench::versus;
using Exports = Kernels<IkProduct<true>, IkProduct<false>>;

const qkern_kernel* qkern_kernels_v1(size_t* count) {
  return Exports::list({"ik", "ik_plain"}, count);
}

const qkern_about* qkern_about_v1() {
  return Exports::about(QKERN_IK_VERSION, instructions().c_str());
}
