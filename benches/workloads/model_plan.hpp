// Which of a GGUF model's tensors are multiplied for a token, and in what order. GGUF stores no
// graph, so this goes by llama.cpp's names for them.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include <qkern/gguf.hpp>

#include "workloads/shapes.hpp"

namespace qkern::bench {

struct ModelProduct {
  const GgufTensor* tensor;
  std::size_t matrix;  ///< Which expert; 0 in a plain matrix.
  Shape shape;         ///< An expert's m counts the tokens that go to it.
};

/// The matrices that have one format and shape.
struct MatrixKind {
  Format format;
  std::size_t rows;
  std::size_t cols;
  std::vector<const GgufTensor*> tensors;
};

/// The matrices of a type that qkern lacks.
struct LeftOut {
  std::string_view type_name;
  std::size_t tensors;
  double byte_share;  ///< Of all the matrices that the model multiplies.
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
  std::vector<const GgufTensor*> tensors_;
  std::vector<MatrixKind> kinds_;
  std::vector<LeftOut> left_out_;
  std::size_t experts_used_ = 0;  // 0 if the file does not say
};

/// The most rows and the most columns of any matrix, with that batch.
Shape largest_shape(const ModelPlan& plan, std::size_t m);

}  // namespace qkern::bench
