// Which of a GGUF model's tensors are multiplied for a token, and in what order.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <qkern/gguf.hpp>

#include "support/row_name.hpp"

namespace qkern::bench {

struct ModelProduct {
  const GgufTensor* tensor;
  std::size_t matrix;            ///< Which expert; 0 in a plain matrix.
  Shape shape;                   ///< An expert's m counts the tokens that go to it.
  std::size_t experts_used = 1;  ///< Of the tensor's, by each token.
};

/// Calls `multiply` for each product in turn. The next batch then goes to other experts, which no
/// cache holds.
template <class Multiply>
void run_batch(std::span<ModelProduct> products, Multiply multiply) {
  for (ModelProduct& product : products) {
    multiply(std::as_const(product));
    product.matrix = (product.matrix + product.experts_used) % product.tensor->matrices;
  }
}

/// The matrices that have one format and shape.
struct MatrixKind {
  Format format;
  std::size_t rows;
  std::size_t cols;
  std::vector<const GgufTensor*> tensors;
};

/// The matrices of a type that qkern lacks, or those of one name whose role is not known.
struct LeftOut {
  std::string what;  ///< "Q8_K", or "ffn_other of unknown role"
  std::size_t tensors;
  double byte_share;  ///< Of all the matrices that the model multiplies, or may.
};

class ModelPlan {
 public:
  /// `file` must outlive the plan.
  explicit ModelPlan(const GgufFile& file);

  /// In the model's order, the output head last. All have a format.
  [[nodiscard]] const std::vector<const GgufTensor*>& tensors() const { return tensors_; }
  [[nodiscard]] const std::vector<MatrixKind>& kinds() const { return kinds_; }
  [[nodiscard]] const std::vector<LeftOut>& left_out() const { return left_out_; }

  /// Every product that `m` tokens need, in order. Tokens are dealt to the experts in turn.
  [[nodiscard]] std::vector<ModelProduct> products(std::size_t m) const;

  /// How many of the tensor's matrices one token is multiplied by.
  [[nodiscard]] std::size_t matrices_used(const GgufTensor& tensor) const;

 private:
  [[nodiscard]] std::size_t experts_used(const GgufTensor& tensor, std::size_t experts) const;

  std::vector<const GgufTensor*> tensors_;
  std::vector<MatrixKind> kinds_;
  std::vector<LeftOut> left_out_;
  std::vector<std::size_t> experts_used_;  // for each layer, or one for all; empty if not said
  std::map<std::size_t, std::size_t> experts_apart_;  // how many a layer has, if they are stored so
};

/// The most rows and the most columns of any matrix, with that batch.
Shape largest_shape(const ModelPlan& plan, std::size_t m);

}  // namespace qkern::bench
