#include "groups/versus/contests.hpp"

#include <algorithm>

#include "support/race_names.hpp"
#include "workloads/model_file.hpp"
#include "workloads/sweeps.hpp"

namespace qkern::bench::versus {
namespace {

Contest one_product(const Product& product, bool users_shape) {
  return {{kGroup, product.matrix.format, "", {}, product.shape()}, {product}, users_shape};
}

Matrix matrix_in(const GgufTensor& tensor, std::size_t index) {
  return matrix_of(tensor.format.value(), tensor.rows, tensor.cols, tensor.matrix_bytes(index));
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
    for (const std::size_t m : batches) {
      all.push_back(one_product({matrix_in(*kind.tensors.front(), 0), m}, true));
    }
  }
  if (!has_every_format) return;
  for (const std::size_t m : batches) {
    all.push_back({{kGroup, kWholeModel, "", {}, {m}}, {}, true});
    for (const ModelProduct& product : plan.products(m)) {
      all.back().products.push_back({matrix_in(*product.tensor, product.matrix), product.shape.m});
    }
  }
}

}  // namespace

std::vector<Contest> format_contests(std::span<const Format> formats) {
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
      all.push_back(
          one_product({random_matrix(format, shape.n, shape.k, Variety::every_code), shape.m},
                      !user_shapes().empty()));
    }
  }
  return all;
}

}  // namespace qkern::bench::versus
