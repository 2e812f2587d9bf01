// oneDNN's u8 x s8 product, in two forms, and its layer normalization.
#include <fmt/format.h>
#include <omp.h>

#include <dnnl.hpp>
#include <numeric>
#include <unordered_map>

#include "peers/peer.hpp"

namespace qkern::bench::versus {
namespace {

using Memory = dnnl::memory;
using Type = Memory::data_type;
using Layout = Memory::format_tag;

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

class PrimitiveRunner : public Runner {
 public:
  void run() final {
    const ScopedThreads scope(threads_);
    primitive_.execute(stream_, arguments_);
    stream_.wait();
  }

 protected:
  explicit PrimitiveRunner(int threads) : threads_(threads) {}

  // oneDNN takes every buffer as writable, but only reads its inputs.
  Memory view(const Memory::desc& desc, const void* data) const {
    return {desc, engine_, const_cast<void*>(data)};
  }

  int threads_;
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  dnnl::primitive primitive_;
  std::unordered_map<int, Memory> arguments_;
};

class Int8Product : public PrimitiveRunner {
 public:
  // The activations' offset is removed here, untimed: an engine would fold it into the bias.
  double output(std::size_t row, std::size_t col) const override {
    const std::int8_t* weights = &problem_.w_i8[col * problem_.k];
    const auto sum = std::accumulate(weights, weights + problem_.k, std::int64_t{0});
    return static_cast<double>(out_[row * problem_.n + col] - 128 * sum);
  }

 protected:
  Int8Product(const Problem& problem, int threads)
      : PrimitiveRunner(threads),
        problem_(problem),
        a_(offset_by_128(problem.a_i8)),
        out_(problem.m * problem.n) {}

  // Copies the weights, which `given` describes, into the layout that the plan prefers.
  void adopt(const dnnl::primitive_desc& plan, const Memory::desc& given) {
    Memory plain = view(given, problem_.w_i8.data());
    Memory packed(plan.weights_desc(0), engine_);
    dnnl::reorder(plain, packed).execute(stream_, plain, packed);
    stream_.wait();
    primitive_ = dnnl::primitive(plan);
    arguments_ = {{DNNL_ARG_SRC, view(plan.src_desc(0), a_.data())},
                  {DNNL_ARG_WEIGHTS, packed},
                  {DNNL_ARG_DST, view(plan.dst_desc(0), out_.data())}};
  }

 private:
  const Problem& problem_;
  Buffer<std::uint8_t> a_;
  Buffer<std::int32_t> out_;
};

class Matmul final : public Int8Product {
 public:
  Matmul(const Problem& problem, int threads) : Int8Product(problem, threads) {
    const ScopedThreads scope(threads);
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
          {dims(problem.k, problem.n), Type::s8, Layout::ba});
  }
};

// The same product as a 1x1 convolution, which has prepacked weights where matmul has none.
class Convolution final : public Int8Product {
 public:
  Convolution(const Problem& problem, int threads) : Int8Product(problem, threads) {
    const ScopedThreads scope(threads);
    const Memory::dims filter = dims(problem.n, problem.k, 1);
    adopt(
        dnnl::convolution_forward::primitive_desc(
            engine_, dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct,
            {dims(1, problem.k, problem.m), Type::u8, Layout::nwc}, {filter, Type::s8, Layout::any},
            {dims(1, problem.n, problem.m), Type::s32, Layout::nwc},
            /*strides=*/{1}, /*padding_l=*/{0}, /*padding_r=*/{0}),
        {filter, Type::s8, Layout::oiw});
  }
};

class LayerNorm final : public PrimitiveRunner {
 public:
  LayerNorm(const Problem& problem, int threads)
      : PrimitiveRunner(threads), cols_(problem.n), out_(problem.m * problem.n) {
    const ScopedThreads scope(threads);
    const Memory::desc rows(dims(problem.m, problem.n), Type::f32, Layout::ab);
    const Memory::desc row(dims(problem.n), Type::f32, Layout::a);
    using Flags = dnnl::normalization_flags;
    primitive_ =
        dnnl::layer_normalization_forward({engine_, dnnl::prop_kind::forward_inference, rows, rows,
                                           kNormEps, Flags::use_scale | Flags::use_shift});
    arguments_ = {{DNNL_ARG_SRC, view(rows, problem.a_f32.data())},
                  {DNNL_ARG_SCALE, view(row, problem.gamma.data())},
                  {DNNL_ARG_SHIFT, view(row, problem.beta.data())},
                  {DNNL_ARG_DST, view(rows, out_.data())}};
  }

  double output(std::size_t row, std::size_t col) const override { return out_[row * cols_ + col]; }

 private:
  std::size_t cols_;
  Buffer<float> out_;
};

// Must run before the first primitive is made.
std::string start(Isa isa) {
  const dnnl::version_t* version = dnnl::version();
  std::string about = fmt::format("{}.{}.{}", version->major, version->minor, version->patch);
  if (isa == Isa::avx2 || isa == Isa::avx_vnni) {
    const auto limit = isa == Isa::avx2 ? dnnl::cpu_isa::avx2 : dnnl::cpu_isa::avx2_vnni;
    const bool limited = dnnl::set_max_cpu_isa(limit) == dnnl::status::success;
    about += fmt::format(", {} to {}", limited ? "limited" : "could not be limited", isa_name(isa));
  }
  return about;
}

}  // namespace

Linked start_onednn(Isa isa) {
  return {start(isa), {make_runner<Matmul>, make_runner<Convolution>, make_runner<LayerNorm>}};
}

}  // namespace qkern::bench::versus
