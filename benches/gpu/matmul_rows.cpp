// gpu::matmul: each format on random weights, and the --model on its own.
#include <fmt/format.h>

#include <cmath>
#include <map>
#include <ostream>

#include "gpu/rotation.hpp"
#include "workloads/data.hpp"
#include "workloads/format_rows.hpp"
#include "workloads/model_file.hpp"
#include "workloads/sweeps.hpp"
#include "workloads/verify.hpp"

namespace qkern::bench {
namespace {

/// Activations and outputs on the device, with room for any product up to `largest`.
class DeviceOperands {
 public:
  DeviceOperands(Shape largest, Activations activations)
      : host_a_(random_normal(largest.m * largest.k, 2)),
        a_(host_a_),
        out_(largest.m * largest.n),
        activations_(activations) {}

  void multiply(const gpu::Weights& weights, std::size_t m) {
    gpu::matmul(weights, a_, m, out_, {}, activations_);
  }

  /// Multiplies over NaNs, and checks a sample of the result against the host's copy of `weights`.
  double check(const gpu::Weights& weights, const Weights& host, std::size_t m) {
    std::vector<float> result(m * host.rows(), NAN);
    const auto written = out_.span().subspan(0, result.size());
    gpu::upload(result, written);
    multiply(weights, m);
    gpu::download(written, result);
    const FloatProduct product{
        .shape = {m, host.rows(), host.cols()},
        .a = host_a_,
        .weight_row = [&](std::size_t row, std::span<float> to) { host.dequantize_row(row, to); }};
    return spot_check_float_product(
        product, result,
        activations_used(host.format(), host.cols(), {.activations = activations_}));
  }

 private:
  Buffer<float> host_a_;
  gpu::DeviceBuffer<float> a_;
  gpu::DeviceBuffer<float> out_;
  Activations activations_;
};

DeviceWork matrix_work(const Weights& host, std::size_t m, Activations activations, Reuse reuse) {
  const auto operands =
      std::make_shared<DeviceOperands>(Shape{m, host.rows(), host.cols()}, activations);
  const auto weights = std::make_shared<Rotation<gpu::Weights>>(host, reuse);
  const double error = operands->check(weights->next(), host, m);
  return {.queue = [=] { operands->multiply(weights->next(), m); },
          .error = error,
          .label = std::string(gpu::last_kernel_name())};
}

/// Adds PREFIX<format>_<activations>/<hot and cold>/MxNxK.
void add_matrix_rows(DeviceRows& rows, std::string_view prefix, Format format, Shape shape,
                     const std::function<Weights()>& host_weights) {
  for (const Activations activations : activations_for(format)) {
    for (const Reuse reuse : {Reuse::hot, Reuse::cold}) {
      const bool cold = reuse == Reuse::cold;
      rows.push_back(
          {.name = fmt::format("{}{}/{}/{}", prefix, kernel_name(format, activations),
                               cold ? "cold" : "hot", shape.name()),
           .work = matmul_work(format, shape),
           .cold = cold,
           .prepare = [=] { return matrix_work(host_weights(), shape.m, activations, reuse); }});
    }
  }
}

/// Every product that `m` tokens need, in the model's order.
class ModelProducts {
 public:
  ModelProducts(ModelFile& model, std::size_t m, Activations activations)
      : operands_(largest_shape(model.plan(), m), activations) {
    for (const GgufTensor* tensor : model.plan().tensors()) {
      for (const PackedMatrix& matrix : model.packed(*tensor)) {
        uploaded_[tensor].emplace_back(matrix.weights);
      }
    }
    for (const auto& [tensor, matrix, shape] : model.plan().products(m)) {
      steps_.push_back({uploaded_[tensor], matrix, model.plan().matrices_used(*tensor), shape.m});
      error_ = std::max(error_, operands_.check(uploaded_[tensor][matrix],
                                                model.weights(*tensor, matrix), shape.m));
    }
  }

  void operator()() {
    for (Step& step : steps_) {
      operands_.multiply(step.matrices[step.matrix], step.m);
      // The next batch goes to other experts, which no cache holds.
      step.matrix = (step.matrix + step.matrices_used) % step.matrices.size();
    }
  }

  [[nodiscard]] double check() const { return error_; }

 private:
  struct Step {
    std::span<const gpu::Weights> matrices;
    std::size_t matrix;
    std::size_t matrices_used;
    std::size_t m;
  };

  DeviceOperands operands_;
  std::map<const GgufTensor*, std::vector<gpu::Weights>> uploaded_;
  std::vector<Step> steps_;
  double error_ = 0;
};

void add_products_rows(DeviceRows& rows, ModelFile& model, std::size_t m) {
  Work work;
  for (const auto& [tensor, matrix, shape] : model.plan().products(m)) {
    work.operations += shape.operations();
    work.bytes += Weights::bytes_needed(*tensor->format, shape.n, shape.k);
  }
  for (const Activations activations : {Activations::int8, Activations::f32}) {
    rows.push_back({.name = fmt::format("gguf/products_{}/{}", activations_name(activations), m),
                    .work = work,
                    .tokens = m,
                    .prepare = prepare_job<ModelProducts>(std::ref(model), m, activations)});
  }
}

}  // namespace

void add_format_rows(DeviceRows& rows) {
  constexpr Shape kShapes[] = {
      {1, 32, 256}, {8, 32, 256}, {1, 4096, 4096}, {32, 4096, 4096}, {512, 4096, 4096}};
  for (const Format format : all_formats) {
    for (const Shape shape : shapes_or_users(kShapes)) {
      if (shape.k % block_depth(format) != 0) continue;
      add_matrix_rows(rows, "formats/", format, shape, [=] {
        const float deviation = 1 / std::sqrt(static_cast<float>(shape.k));
        return Weights::from_f32(format, random_normal(shape.n * shape.k, 1, deviation), shape.n,
                                 shape.k);
      });
    }
  }
}

void add_model_rows(DeviceRows& rows) {
  ModelFile* model = user_model();
  if (model == nullptr) return;
  for (const std::size_t m : batches_or({1, 512})) {
    for (const MatrixKind& kind : model->plan().kinds()) {
      add_matrix_rows(rows, "gguf/", kind.format, {m, kind.rows, kind.cols},
                      [model, tensor = kind.tensors.front()] { return model->weights(*tensor); });
    }
    add_products_rows(rows, *model, m);
  }
}

void summarize_model(std::span<const Result> results, std::ostream& out) {
  for (const Result& result : results) {
    if (!result.name.starts_with("gpu/gguf/products_") || !result.failure.empty()) continue;
    out << fmt::format("{:<28}{:>12.0f} tokens a second, for the matrix products alone{}\n",
                       result.name, result.counters.at("tokens_per_second"),
                       user_model()->plan().left_out().empty() ? "" : ", less those left out");
  }
}

}  // namespace qkern::bench
