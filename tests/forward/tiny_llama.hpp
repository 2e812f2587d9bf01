// A llama model with random weights, which a test may alter before it becomes a GGUF file.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "groups/gguf/quality.hpp"

namespace qkern::bench::forward {

struct TinyLlama {
  // Sizes that all differ, so that none can stand in for another.
  static constexpr std::size_t kVocabulary = 200, kContext = 300, kLayers = 2, kWidth = 64,
                               kFeedForward = 160, kHeads = 6, kKvHeads = 2, kHeadWidth = 16;
  static constexpr float kEpsilon = 0.01F, kRopeBase = 500;

  struct Tensor {
    std::size_t rows, cols;
    Format format;
    std::vector<float> values;
    std::optional<std::uint32_t> claimed_type{};  // GGUF's number, if not the format's
  };

  TinyLlama();

  /// Random values, around `mean`, of a size that keeps a product's input and output alike.
  void add(const std::string& name, std::size_t rows, std::size_t cols, Format format = Format::f32,
           float mean = 0);

  [[nodiscard]] std::string file_bytes() const;

  std::map<std::string, std::variant<std::uint32_t, float, std::string>> metadata;
  std::map<std::string, Tensor> tensors;
};

/// Owns everything that a Llama refers to.
struct LoadedLlama {
  explicit LoadedLlama(const TinyLlama& tiny);
  LoadedLlama(const LoadedLlama&) = delete;
  LoadedLlama& operator=(const LoadedLlama&) = delete;

  std::string bytes;
  GgufFile file;
  std::deque<Weights> packed;
  Llama model;
};

std::vector<Token> random_text(std::size_t length);

}  // namespace qkern::bench::forward
