// ggml's CPU matrix product, with the weights repacked as llama.cpp repacks them on loading.
#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cpu.h>
#include <ggml.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <stdexcept>
#include <string_view>

#include "peers/peer.hpp"

namespace qkern::bench::versus {
namespace {

ggml_backend_dev_t cpu_device() {
  return ggml_backend_reg_dev_get(ggml_backend_cpu_reg(), 0);
}

// Null if this copy was built without it.
ggml_backend_buffer_type_t repacking_buffer_type() {
  const auto extra_types =
      reinterpret_cast<ggml_backend_dev_get_extra_bufts_t>(ggml_backend_reg_get_proc_address(
          ggml_backend_cpu_reg(), "ggml_backend_dev_get_extra_bufts"));
  if (extra_types == nullptr) return nullptr;
  for (auto* type = extra_types(cpu_device()); *type != nullptr; ++type) {
    if (std::string_view(ggml_backend_buft_name(*type)) == "CPU_REPACK") return *type;
  }
  return nullptr;
}

class MulMat final : public Runner {
 public:
  MulMat(const Problem& problem, ggml_type type, const void* weights, int threads)
      : cols_(problem.n), weight_context_(new_context()), context_(new_context()) {
    ggml_cpu_init();
    const auto k = static_cast<std::int64_t>(problem.k);
    ggml_tensor* w = place_weights(type, k, static_cast<std::int64_t>(problem.n));
    ggml_backend_tensor_set(w, weights, 0, ggml_nbytes(w));

    ggml_tensor* a =
        ggml_new_tensor_2d(context_.get(), GGML_TYPE_F32, k, static_cast<std::int64_t>(problem.m));
    out_ = ggml_mul_mat(context_.get(), w, a);
    buffer_.reset(allocate(context_.get(), ggml_backend_cpu_buffer_type()));
    auto* activations = static_cast<float*>(a->data);
    if (problem.kernel == Kernel::int8) {
      std::copy(problem.a_i8.begin(), problem.a_i8.end(), activations);
    } else {
      std::copy(problem.a_f32.begin(), problem.a_f32.end(), activations);
    }

    graph_ = ggml_new_graph_custom(context_.get(), kMaxTensors, /*grads=*/false);
    ggml_build_forward_expand(graph_, out_);
    ggml_threadpool_params pool = ggml_threadpool_params_default(threads);
    pool_.reset(ggml_threadpool_new(&pool));
    plan_ = ggml_graph_plan(graph_, threads, pool_.get());
    work_.resize(plan_.work_size);
    plan_.work_data = work_.data();
  }

  void run() override {
    if (ggml_graph_compute(graph_, &plan_) != GGML_STATUS_SUCCESS) {
      throw std::runtime_error("ggml_graph_compute failed");
    }
  }

  double output(std::size_t row, std::size_t col) const override {
    return static_cast<const float*>(out_->data)[row * cols_ + col];
  }

 private:
  static constexpr std::size_t kMaxTensors = 8;

  static ggml_context* new_context() {
    const std::size_t bytes =
        kMaxTensors * ggml_tensor_overhead() + ggml_graph_overhead_custom(kMaxTensors, false);
    return ggml_init({.mem_size = bytes, .mem_buffer = nullptr, .no_alloc = true});
  }

  static ggml_backend_buffer_t allocate(ggml_context* context, ggml_backend_buffer_type_t type) {
    ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors_from_buft(context, type);
    if (buffer == nullptr) throw std::bad_alloc();
    return buffer;
  }

  // ggml repacks only some types and shapes on each CPU; it marks those tensors with `extra`.
  ggml_tensor* place_weights(ggml_type type, std::int64_t k, std::int64_t n) {
    const auto place = [&](ggml_backend_buffer_type_t buffer_type) {
      ggml_reset(weight_context_.get());
      ggml_tensor* w = ggml_new_tensor_2d(weight_context_.get(), type, k, n);
      weight_buffer_.reset(allocate(weight_context_.get(), buffer_type));
      return w;
    };
    if (auto* repacking = repacking_buffer_type()) {
      if (ggml_tensor* w = place(repacking); w->extra != nullptr) return w;
    }
    return place(ggml_backend_cpu_buffer_type());
  }

  std::size_t cols_;
  Owned<ggml_context, ggml_free> weight_context_;
  Owned<ggml_context, ggml_free> context_;
  Owned<ggml_backend_buffer, ggml_backend_buffer_free> weight_buffer_;
  Owned<ggml_backend_buffer, ggml_backend_buffer_free> buffer_;
  Owned<ggml_threadpool, ggml_threadpool_free> pool_;
  ggml_tensor* out_ = nullptr;
  ggml_cgraph* graph_ = nullptr;
  ggml_cplan plan_{};
  Buffer<std::uint8_t> work_;
};

std::unique_ptr<Runner> q4_0(const Problem& problem, int threads) {
  return std::make_unique<MulMat>(problem, GGML_TYPE_Q4_0, problem.w_q4.data(), threads);
}

// Q8_0 blocks with a scale of 1 hold the int8 weights exactly. ggml takes only f32 activations,
// and quantizes them again.
std::unique_ptr<Runner> q8_0(const Problem& problem, int threads) {
  struct Q8Block {
    ggml_fp16_t scale;
    std::array<std::int8_t, 32> values;
  };
  Buffer<Q8Block> blocks(problem.w_i8.size() / 32, {ggml_fp32_to_fp16(1), {}});
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    std::copy_n(&problem.w_i8[32 * i], 32, blocks[i].values.begin());
  }
  return std::make_unique<MulMat>(problem, GGML_TYPE_Q8_0, blocks.data(), threads);
}

void print_complaints(ggml_log_level level, const char* text, void* /*context*/) {
  if (level == GGML_LOG_LEVEL_WARN || level == GGML_LOG_LEVEL_ERROR) std::fputs(text, stderr);
}

// ggml's instruction set is fixed when it is built, so say when that makes the race unfair.
std::string start(Isa isa) {
  ggml_log_set(print_complaints, nullptr);
  ggml_cpu_init();
  std::string about = ggml_version();
  if (isa_supported(Isa::avx2) && ggml_cpu_has_avx2() == 0) {
    about += ", BUILT WITHOUT AVX2 and so not at its best";
  }
  if (repacking_buffer_type() == nullptr) {
    about += ", BUILT WITHOUT CPU_REPACK and so not at its best";
  }
  if (ggml_cpu_has_avx512() != 0 || ggml_cpu_has_avx_vnni() != 0) about += unlimited_note(isa);
  return about;
}

}  // namespace

Peer ggml_peer() {
  return {.start = start,
          .lanes = {{Kernel::int8, "ggml_q8_0", kQuantizedError, q8_0, Q4Block::kValues},
                    {Kernel::int4, "ggml_q4_0", kQuantizedError, q4_0}}};
}

}  // namespace qkern::bench::versus
