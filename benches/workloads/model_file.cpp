#include "workloads/model_file.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <iostream>
#include <string>

#include "harness/host.hpp"
#include "support/progress.hpp"
#include "support/result_file.hpp"
#include "support/text.hpp"
#include "support/usage_error.hpp"
#include "workloads/matrix.hpp"
#include "workloads/roofline.hpp"

namespace qkern::bench {
namespace {

// The only thing that a row's bytes are refused for is a number that is not finite.
std::optional<std::size_t> first_refused_row(const GgufTensor& tensor, std::size_t matrix) {
  const std::span<const std::byte> bytes = tensor.matrix_bytes(matrix);
  const std::size_t row_bytes = bytes.size() / tensor.rows;
  for (std::size_t row = 0; row < tensor.rows; ++row) {
    try {
      static_cast<void>(Weights::from_bytes(
          *tensor.format, bytes.subspan(row * row_bytes, row_bytes), 1, tensor.cols));
    } catch (const std::invalid_argument&) {
      return row;
    }
  }
  return std::nullopt;
}

}  // namespace

ModelFile::ModelFile(const std::filesystem::path& path) : file_(path), plan_(file_) {
  constexpr std::size_t kAlignmentSlack = 256;
  for (const GgufTensor* tensor : plan_.tensors()) {
    const std::size_t each = Weights::bytes_needed(*tensor->format, tensor->rows, tensor->cols);
    packed_bytes_ += (each + kAlignmentSlack) * tensor->matrices;
  }
  if (!plan_.tensors().empty()) return;
  std::string types;
  for (const LeftOut& type : plan_.left_out()) {
    types += fmt::format("{}{}", types.empty() ? " that qkern can time, only " : ", ", type.what);
  }
  throw UsageError(fmt::format("{}: it holds no weight matrix{}", path.string(), types));
}

void ModelFile::require_room(double other_bytes) const {
  const auto weight_bytes = static_cast<double>(packed_bytes_);
  const auto available = static_cast<double>(available_memory());
  if (weight_bytes + other_bytes <= available) return;
  throw UsageError(fmt::format(
      "{}: it would not fit in memory: its weights need {:.3g} GB and its activations {:.3g} GB, "
      "and {:.3g} GB is free",
      file_.path().string(), weight_bytes * 1e-9, other_bytes * 1e-9, available * 1e-9));
}

std::span<const Weights> ModelFile::packed(const GgufTensor& tensor) {
  if (!arena_) {
    try {
      load();
    } catch (const std::exception& error) {
      clear_progress();
      std::cerr << escape_controls(error.what()) << '\n';
      std::exit(2);
    }
  }
  return packed_.at(&tensor);
}

// In one arena, small matrices have huge pages too, and none is padded to a whole one.
void ModelFile::load() {
  require_room();
  const std::byte* start = arena_.emplace(packed_bytes_).alloc<std::byte>(0)->data();
  for (const GgufTensor* tensor : plan_.tensors()) {
    for (std::size_t matrix = 0; matrix < tensor->matrices; ++matrix) {
      packed_[tensor].push_back(pack(*tensor, matrix));
      show_progress(fmt::format("Loading {}: {}%", file_.path().filename().string(),
                                100 * arena_->offset() / packed_bytes_));
    }
  }
  lend_to_bandwidth_probe({start, arena_->offset()});
}

Weights ModelFile::pack(const GgufTensor& tensor, std::size_t matrix) {
  try {
    Weights weights = tensor.weights(matrix, {}, arena_->resource());
    check_against_bytes(weights, tensor.matrix_bytes(matrix));
    return weights;
  } catch (const std::exception& error) {
    const std::optional<std::size_t> row = first_refused_row(tensor, matrix);
    throw UsageError(fmt::format(
        "{}: cannot use tensor \"{}\"{}: {}", file_.path().string(), tensor.name,
        tensor.matrices > 1 ? fmt::format(", expert {}", matrix) : "",
        row ? fmt::format("row {} has a weight that is not finite", *row) : error.what()));
  }
}

std::deque<ModelFile>& user_models() {
  static std::deque<ModelFile> models;
  return models;
}

ModelFile* user_model() {
  return user_models().size() == 1 ? &user_models().front() : nullptr;
}

void open_user_model(const std::filesystem::path& path) {
  if (path.empty()) throw UsageError("--model: expected the path of a GGUF file");
  user_models().emplace_back(path);
  protect_input(path);
}

}  // namespace qkern::bench
