// gpu::matmul: each format on random weights, and the --model on its own.
#include <fmt/format.h>

#include <map>
#include <ostream>

#include "groups/gpu/device_row.hpp"
#include "workloads/matrix.hpp"
#include "workloads/model_file.hpp"
#include "workloads/product_row.hpp"

namespace qkern::bench {
namespace {

void add_matrix_rows(DeviceRows& rows, const std::string& prefix, Format format, Shape shape,
                     Cache cache, const std::function<Weights()>& host_weights) {
  for (const Activations activations : activations_for(format)) {
    rows.push_back(matrix_row(prefix + kernel_name(format, activations), shape, cache,
                              matmul_cost(format, activations, shape).work, [=] {
                                DeviceWork work = matrix_work<gpu::Weights>(
                                    host_weights(), shape.m, cache, {{.activations = activations}},
                                    kSpot);
                                work.label = gpu::last_kernel_name();
                                return work;
                              }));
  }
}

/// Every product that `m` tokens need, in the model's order.
class ModelProducts {
 public:
  ModelProducts(ModelFile& model, std::size_t m, Activations activations)
      : device_{{.activations = activations}},
        operands_(largest_shape(model.plan(), m)),
        products_(model.plan().products(m)) {
    for (const GgufTensor* tensor : model.plan().tensors()) {
      for (const Weights& matrix : model.packed(*tensor)) uploaded_[tensor].emplace_back(matrix);
    }
    for (const auto& [tensor, matrix, shape, experts_used] : products_) {
      error_ = std::max(error_, operands_.check(device_, uploaded_[tensor][matrix],
                                                model.packed(*tensor)[matrix], shape.m, kSpot));
    }
  }

  void operator()() {
    run_batch(products_, [&](const ModelProduct& product) {
      operands_.multiply(device_, uploaded_[product.tensor][product.matrix], product.shape.m);
    });
  }

  [[nodiscard]] double check() const { return error_; }

  /// Until the first experts come round again.
  [[nodiscard]] std::size_t period() const {
    std::size_t batches = 1;
    for (const ModelProduct& product : products_) {
      batches = std::max(batches, product.tensor->matrices / product.experts_used);
    }
    return batches;
  }

 private:
  Gpu device_;
  Operands<Gpu> operands_;
  std::vector<ModelProduct> products_;
  std::map<const GgufTensor*, std::vector<gpu::Weights>> uploaded_;
  double error_ = 0;
};

void add_products_rows(DeviceRows& rows, ModelFile& model, std::size_t m) {
  for (const Activations activations : {Activations::int8, Activations::f32}) {
    rows.push_back({.name = fmt::format("gguf/products_{}/{}", activations_name(activations), m),
                    .work = total_cost(model.plan(), m).work,
                    .tokens = m,
                    .prepare = prepare_job<ModelProducts>(std::ref(model), m, activations)});
  }
}

}  // namespace

std::vector<std::pair<Shape, Cache>> format_cases() {
  constexpr Shape kShapes[] = {
      {1, 32, 256}, {8, 32, 256}, {1, 4096, 4096}, {32, 4096, 4096}, {512, 4096, 4096}};
  // 151 MB in Q4_0: so long a kernel that its start and its end do not count.
  constexpr Shape kLarge{1, 32768, 8192};
  std::vector<std::pair<Shape, Cache>> cases;
  for (const Shape shape : shapes_or_users(kShapes)) {
    cases.emplace_back(shape, Cache::hot);
    cases.emplace_back(shape, Cache::cold);
  }
  if (user_shapes().empty()) cases.emplace_back(kLarge, Cache::cold);
  return cases;
}

void add_format_rows(DeviceRows& rows) {
  for (const Format format : all_formats) {
    for (const auto& [shape, cache] : format_cases()) {
      if (shape.k % block_depth(format) != 0) continue;
      add_matrix_rows(rows, "formats/", format, shape, cache,
                      [format, size = shape] { return random_weights(format, size.n, size.k); });
    }
  }
}

void add_model_rows(DeviceRows& rows) {
  ModelFile* model = user_model();
  if (model == nullptr) return;
  for (const std::size_t m : batches_or({1, 512})) {
    for (const MatrixKind& kind : model->plan().kinds()) {
      for (const Cache cache : {Cache::hot, Cache::cold}) {
        add_matrix_rows(
            rows, "gguf/", kind.format, {m, kind.rows, kind.cols}, cache,
            [model, tensor = kind.tensors.front()] { return model->packed(*tensor)[0]; });
      }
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
