#include "peers/contests.hpp"

#include <algorithm>

#include "peers/matrices.hpp"
#include "workloads/model_file.hpp"
#include "workloads/sweeps.hpp"

namespace qkern::bench::versus {
namespace {

Contest one_product(Format format, Shape shape, std::function<Matrix(std::size_t)> matrix,
                    bool users_shape) {
  return {.name = {.subject = std::string(format_name(format)), .shape = shape},
          .sizes = {{format, shape}},
          .matrix = std::move(matrix),
          .users_shape = users_shape};
}

Matrix matrix_in(const GgufTensor& tensor, std::size_t index) {
  const std::size_t bytes = tensor.bytes.size() / tensor.matrices;
  return matrix_of(tensor.format.value(), tensor.rows, tensor.cols,
                   tensor.bytes.subspan(index * bytes, bytes));
}

Contest whole_model(const ModelPlan& plan, std::size_t m) {
  const auto products = std::make_shared<const std::vector<ModelProduct>>(plan.products(m));
  Contest contest{.name = {.subject = std::string(kWholeModel), .shape = {.m = m}},
                  .sizes = {},
                  .matrix =
                      [products](std::size_t i) {
                        return matrix_in(*(*products)[i].tensor, (*products)[i].matrix);
                      },
                  .users_shape = true};
  for (const ModelProduct& product : *products) {
    contest.sizes.push_back({product.tensor->format.value(), product.shape});
  }
  return contest;
}

void add_model_contests(const ModelPlan& plan, std::span<const Format> formats,
                        std::vector<Contest>& all) {
  const auto batches = batches_or({1, 8, 512});
  bool has_every_format = true;
  for (const MatrixKind& kind : plan.kinds()) {
    if (std::ranges::count(formats, kind.format) == 0) {
      has_every_format = false;
      continue;
    }
    const auto matrix = [&kind](std::size_t) { return matrix_in(*kind.tensors.front(), 0); };
    for (const std::size_t m : batches) {
      all.push_back(one_product(kind.format, {m, kind.rows, kind.cols}, matrix, true));
    }
  }
  if (!has_every_format) return;
  for (const std::size_t m : batches) all.push_back(whole_model(plan, m));
}

}  // namespace

std::vector<Contest> contests(std::span<const Format> formats) {
  if (formats.empty()) formats = all_formats;
  std::vector<Contest> all;
  if (user_model() != nullptr) add_model_contests(user_model()->plan(), formats, all);
  if (user_model() != nullptr && user_shapes().empty()) return all;

  const auto of_model = static_cast<std::ptrdiff_t>(all.size());
  for (const Format format : formats) {
    for (const Shape& shape : model_shapes()) {
      const auto is_same = [&](const Contest& other) {
        return other.name.subject == format_name(format) && other.name.shape == shape;
      };
      if (std::any_of(all.begin(), all.begin() + of_model, is_same)) continue;
      const auto matrix = [=](std::size_t) { return random_matrix(format, shape.n, shape.k); };
      all.push_back(one_product(format, shape, matrix, !user_shapes().empty()));
    }
  }
  return all;
}

}  // namespace qkern::bench::versus
