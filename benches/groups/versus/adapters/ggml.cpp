// ggml's CPU matrix product, with the weights placed as llama.cpp places them on loading, and also
// left as they are, which is the only way to ggml 1.0's tiled kernels. It asks the back end for
// everything by name, since that may be a library that loads at run time.
#include <ggml-backend.h>
#include <ggml-cpu.h>

#include <array>
#include <map>
#include <stdexcept>
#include <string>

#include "groups/versus/adapters/adapter.hpp"
#include "groups/versus/adapters/ggml_graph.hpp"

namespace qkern::bench::versus {
namespace {

void print_complaints(ggml_log_level level, const char* text, void* /*context*/) {
  if (level == GGML_LOG_LEVEL_WARN || level == GGML_LOG_LEVEL_ERROR) std::fputs(text, stderr);
}

// Null if there is no back end for this CPU.
ggml_backend_dev_t cpu_device() {
  static const ggml_backend_dev_t kDevice = [] {
    ggml_log_set(print_complaints, nullptr);
    if (ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU) == nullptr) {
      ggml_backend_load_all_from_path(QKERN_GGML_BACKENDS);
    }
    return ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU);
  }();
  return kDevice;
}

template <class Pointer>
Pointer cpu_function(const char* name) {
  return reinterpret_cast<Pointer>(
      ggml_backend_reg_get_proc_address(ggml_backend_dev_backend_reg(cpu_device()), name));
}

// All products share one work buffer and one thread pool, as a model's do.
ggml_backend_t backend_with(int threads) {
  static auto* const kBackends = new std::map<int, ggml_backend_t>;
  ggml_backend_t& backend = (*kBackends)[threads];
  if (backend != nullptr) return backend;
  backend = ggml_backend_dev_init(cpu_device(), nullptr);
  cpu_function<ggml_backend_set_n_threads_t>("ggml_backend_set_n_threads")(backend, threads);
  ggml_threadpool_params pool = ggml_threadpool_params_default(threads);
  cpu_function<decltype(&ggml_backend_cpu_set_threadpool)>("ggml_backend_cpu_set_threadpool")(
      backend, cpu_function<decltype(&ggml_threadpool_new)>("ggml_threadpool_new")(&pool));
  return backend;
}

using GgmlBuffer = Owned<ggml_backend_buffer, ggml_backend_buffer_free>;

ggml_backend_buffer_type_t plain_buffer_type() {
  return ggml_backend_dev_buffer_type(cpu_device());
}

// The extra types come best first: AMX and KleidiAI, then CPU_REPACK.
ggml_backend_buffer_type_t first_fitting_buffer_type(const MulMatGraph& graph) {
  const auto extras =
      cpu_function<ggml_backend_dev_get_extra_bufts_t>("ggml_backend_dev_get_extra_bufts");
  for (auto* type = extras != nullptr ? extras(cpu_device()) : nullptr; type && *type; ++type) {
    const GgmlBuffer empty(ggml_backend_buft_alloc_buffer(*type, 0));
    graph.weights()->buffer = empty.get();
    const bool fits = ggml_backend_dev_supports_op(cpu_device(), graph.product());
    graph.weights()->buffer = nullptr;
    if (fits) return *type;
  }
  return plain_buffer_type();
}

template <bool kRepack>
class GgmlProduct {
 public:
  // Where nothing can be repacked, the plain lane would repeat the other.
  static bool accepts(const qkern_problem& problem) {
    return type_of(problem) &&
           (kRepack || first_fitting_buffer_type(MulMatGraph(problem)) != plain_buffer_type());
  }

  explicit GgmlProduct(const qkern_problem& problem)
      : backend_(backend_with(problem.threads)), graph_(problem) {
    ggml_tensor* weights = graph_.weights();
    const ggml_backend_buffer_type_t type =
        kRepack ? first_fitting_buffer_type(graph_) : plain_buffer_type();
    buffer_.reset(
        ggml_backend_buft_alloc_buffer(type, ggml_backend_buft_get_alloc_size(type, weights)));
    if (!buffer_) throw std::bad_alloc();
    ggml_backend_buffer_set_usage(buffer_.get(), GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    ggml_backend_tensor_alloc(buffer_.get(), weights, ggml_backend_buffer_get_base(buffer_.get()));
    ggml_backend_tensor_set(weights, problem.weights, 0, problem.weight_bytes);
  }

  void run(const float* a, float* out) const {
    graph_.bind(a, out);
    if (ggml_backend_graph_compute(backend_, graph_.get()) != GGML_STATUS_SUCCESS) {
      throw std::runtime_error("ggml_backend_graph_compute failed");
    }
  }

 private:
  ggml_backend_t backend_;
  MulMatGraph graph_;
  GgmlBuffer buffer_;
};

std::string cpu_features() {
  std::string names = " ";
  const auto list = cpu_function<ggml_backend_get_features_t>("ggml_backend_get_features");
  for (auto* each = list(ggml_backend_dev_backend_reg(cpu_device())); each->name; ++each) {
    names += std::string(each->name) + ' ';
  }
  return names;
}

std::string version_with_caveats(const std::string& features) {
  std::string text = ggml_version();
  for (const std::string option : {"LLAMAFILE", "REPACK"}) {
    if (features.find(option) != std::string::npos) continue;
    text += ", BUILT WITHOUT " + option + " and so not at its best";
  }
  return text;
}

}  // namespace
}  // namespace qkern::bench::versus

using namespace qkern::bench::versus;
using Exports = Kernels<GgmlProduct<true>, GgmlProduct<false>>;

const qkern_kernel* qkern_kernels_v1(size_t* count) {
  if (cpu_device() == nullptr) {
    std::fputs("ggml has no CPU back end in " QKERN_GGML_BACKENDS "\n", stderr);
    return nullptr;
  }
  return Exports::list({"ggml", "ggml_plain"}, count);
}

const qkern_about* qkern_about_v1() {
  return Exports::about(version_with_caveats(cpu_features()), cpu_features().c_str());
}
