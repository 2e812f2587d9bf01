// oneDNN's u8 x s8 product, in two forms, and its layer normalization.
#include <fmt/format.h>
#include <omp.h>

#include <dnnl.hpp>
#include <unordered_map>

#include "groups/versus/adapters/adapter.hpp"
#include "groups/versus/adapters/problems.hpp"
#include "groups/versus/peers.hpp"
#include "workloads/core_workloads.hpp"

namespace qkern::bench::versus {
namespace {

using Memory = dnnl::memory;
using Type = Memory::data_type;
using Layout = Memory::format_tag;

Memory::dims dims(auto... sizes) {
  return {static_cast<std::int64_t>(sizes)...};
}

// oneDNN reads its thread count from OpenMP, and so does qkern: put it back after each call.
class ScopedThreads {
 public:
  explicit ScopedThreads(int threads) { omp_set_num_threads(threads); }
  ScopedThreads(const ScopedThreads&) = delete;
  ScopedThreads& operator=(const ScopedThreads&) = delete;
  ~ScopedThreads() { omp_set_num_threads(before_); }

 private:
  int before_ = omp_get_max_threads();
};

class Primitive {
 public:
  void run(const void* a, void* out) {
    const ScopedThreads scope(threads_);
    if (std::exchange(a_, a) != a) arguments_[DNNL_ARG_SRC].set_data_handle(const_cast<void*>(a));
    if (std::exchange(out_, out) != out) arguments_[DNNL_ARG_DST].set_data_handle(out);
    primitive_.execute(stream_, arguments_);
    stream_.wait();
  }

 protected:
  explicit Primitive(int threads) : threads_(threads) {}

  // oneDNN takes every buffer as writable, but only reads its inputs.
  Memory view(const Memory::desc& desc, const void* data) const {
    return {desc, engine_, const_cast<void*>(data)};
  }

  void adopt(const dnnl::primitive_desc& plan) {
    primitive_ = dnnl::primitive(plan);
    arguments_[DNNL_ARG_SRC] = view(plan.src_desc(0), nullptr);
    arguments_[DNNL_ARG_DST] = view(plan.dst_desc(0), nullptr);
  }

  // Also copies the weights into the layout that the plan prefers.
  void adopt(const dnnl::primitive_desc& plan, Memory weights) {
    adopt(plan);
    Memory& packed = arguments_[DNNL_ARG_WEIGHTS] = Memory(plan.weights_desc(0), engine_);
    dnnl::reorder(weights, packed).execute(stream_, weights, packed);
    stream_.wait();
  }

  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  std::unordered_map<int, Memory> arguments_;

 private:
  int threads_;
  dnnl::stream stream_{engine_};
  dnnl::primitive primitive_;
  const void* a_ = nullptr;
  void* out_ = nullptr;
};

struct Matmul : Primitive, Takes<kInt8Problem> {
  explicit Matmul(const qkern_problem& problem) : Primitive(problem.threads) {
    const ScopedThreads scope(problem.threads);
    const auto plan = [&](Layout weights) {
      return dnnl::matmul::primitive_desc(engine_,
                                          {dims(problem.m, problem.k), Type::u8, Layout::ab},
                                          {dims(problem.k, problem.n), Type::s8, weights},
                                          {dims(problem.m, problem.n), Type::s32, Layout::ab});
    };
    // Its plain GEMM, used where there is no VNNI, picks the slower layout for a single row.
    const auto chosen = plan(Layout::any);
    const bool plain_gemm = std::string_view(chosen.impl_info_str()).starts_with("gemm");
    adopt(plain_gemm && problem.m == 1 ? plan(Layout::ba) : chosen,
          view({dims(problem.k, problem.n), Type::s8, Layout::ba}, problem.weights));
  }
};

// The same product as a 1x1 convolution, which has prepacked weights where matmul has none.
struct Convolution : Primitive, Takes<kInt8Problem> {
  explicit Convolution(const qkern_problem& problem) : Primitive(problem.threads) {
    const ScopedThreads scope(problem.threads);
    const Memory::dims filter = dims(problem.n, problem.k, 1);
    adopt(
        dnnl::convolution_forward::primitive_desc(
            engine_, dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct,
            {dims(1, problem.k, problem.m), Type::u8, Layout::nwc}, {filter, Type::s8, Layout::any},
            {dims(1, problem.n, problem.m), Type::s32, Layout::nwc},
            /*strides=*/{1}, /*padding_l=*/{0}, /*padding_r=*/{0}),
        view({filter, Type::s8, Layout::oiw}, problem.weights));
  }
};

struct Normalization : Primitive, Takes<kNormProblem> {
  explicit Normalization(const qkern_problem& problem) : Primitive(problem.threads) {
    const ScopedThreads scope(problem.threads);
    const Memory::desc rows(dims(problem.m, problem.n), Type::f32, Layout::ab);
    const Memory::desc row(dims(problem.n), Type::f32, Layout::a);
    using Flags = dnnl::normalization_flags;
    adopt(dnnl::layer_normalization_forward::primitive_desc(
        engine_, dnnl::prop_kind::forward_inference, rows, rows, kNormEps,
        Flags::use_scale | Flags::use_shift));
    arguments_[DNNL_ARG_SCALE] = view(row, problem.weights);
    arguments_[DNNL_ARG_SHIFT] = view(row, static_cast<const float*>(problem.weights) + problem.n);
  }
};

using Exports = Kernels<Matmul, Convolution, Normalization>;

}  // namespace

Plugin start_onednn() {
  Plugin plugin = Plugin::from_exports(
      "oneDNN",
      [](size_t* count) {
        return Exports::list({"onednn_u8s8", "onednn_conv_u8s8", "onednn"}, count);
      },
      [] { return Exports::about(""); });
  const dnnl::version_t* version = dnnl::version();
  plugin.description = fmt::format("{}.{}.{}", version->major, version->minor, version->patch);
  // This must come before the first primitive is made.
  if (const Isa isa = default_isa(); isa == Isa::avx2 || isa == Isa::avx_vnni) {
    const auto limit = isa == Isa::avx2 ? dnnl::cpu_isa::avx2 : dnnl::cpu_isa::avx2_vnni;
    const bool limited = dnnl::set_max_cpu_isa(limit) == dnnl::status::success;
    plugin.description +=
        fmt::format(", {} to {}", limited ? "limited" : "could not be limited", isa_name(isa));
  }
  return plugin;
}

}  // namespace qkern::bench::versus
