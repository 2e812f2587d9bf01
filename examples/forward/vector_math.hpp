// The loops of a forward pass that are no product with weights. Each output is computed alone and
// in one order, so batching cannot change its bits.
#pragma once

#include <array>
#include <cstddef>
#include <span>

namespace qkern::forward {

/// These loops take this many values at a time, which stay in registers.
inline constexpr std::size_t kChunk = 32;
/// A weighted sum makes this many results at once, which share its loads.
inline constexpr std::size_t kSums = 3;

constexpr std::size_t in_whole_chunks(std::size_t count) {
  return (count + kChunk - 1) / kChunk * kChunk;
}

/// outs[s] = the sum of factors[s][i] * row i, for `count` rows that are `stride` apart. They have
/// `width` values, in whole chunks.
void weighted_sums(std::array<const float*, kSums> factors, std::size_t count, const float* rows,
                   std::size_t stride, std::size_t width, std::array<float*, kSums> outs);

/// Turns the first `count` of `scores`, times `scale`, into probabilities, and the rest into zeros.
/// They are whole chunks.
void softmax(std::span<float> scores, std::size_t count, float scale);

/// Turns each pair of `values` by the angle whose cosine and sine are a pair of `turns`.
void rotate_pairs(std::span<float> values, const float* turns);

/// values *= SiLU(gates)
void apply_gates(std::span<const float> gates, std::span<float> values);

}  // namespace qkern::forward
