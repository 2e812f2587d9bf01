// A model given on the command line. Every group shares its one packed copy of the weights.
#pragma once

#include <cstddef>
#include <deque>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include <qkern/arena.hpp>
#include <qkern/gguf.hpp>

#include "workloads/model_plan.hpp"

namespace qkern::bench {

class ModelFile {
 public:
  /// Reads only the header. Throws GgufError, or UsageError if there is nothing to multiply.
  explicit ModelFile(const std::filesystem::path& path);
  ModelFile(const ModelFile&) = delete;
  ModelFile& operator=(const ModelFile&) = delete;

  [[nodiscard]] const GgufFile& file() const { return file_; }
  [[nodiscard]] const ModelPlan& plan() const { return plan_; }
  [[nodiscard]] std::size_t packed_bytes() const { return packed_bytes_; }

  /// Throws UsageError unless the packed weights and `other_bytes` fit in memory.
  void require_room(double other_bytes = 0) const;

  /// The matrices of one of plan().tensors(). The first call packs and checks the whole model and
  /// shows its progress, so it belongs in a row's `prepare`. No row can use a file with a bad block
  /// in it, so that ends the program with status 2.
  std::span<const Weights> packed(const GgufTensor& tensor);

 private:
  void load();
  Weights pack(const GgufTensor& tensor, std::size_t matrix);

  GgufFile file_;
  ModelPlan plan_;
  std::size_t packed_bytes_ = 0;
  std::optional<WeightArena> arena_;
  std::map<const GgufTensor*, std::vector<Weights>> packed_;
};

/// Each --model, in the order given.
std::deque<ModelFile>& user_models();

/// Null unless there is exactly one.
ModelFile* user_model();

void open_user_model(const std::filesystem::path& path);

}  // namespace qkern::bench
