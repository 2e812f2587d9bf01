// The shapes, batch sizes and thread counts that the model-scale groups sweep.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "support/row_name.hpp"

namespace qkern::bench {

// The values of --shapes, --batch and --threads, in the order given and without repeats.
const std::vector<Shape>& user_shapes();
const std::vector<std::size_t>& user_batches();
const std::vector<int>& user_threads();

// Each takes a flag's list, and throws UsageError for other text or a shape too large for memory.
void add_user_shapes(const std::string& list);
void add_user_batches(const std::string& list);
void add_user_threads(const std::string& list);

// The user's, or else `usual`.
std::vector<std::size_t> batches_or(const std::vector<std::size_t>& usual);
std::vector<int> threads_or(const std::vector<int>& usual);

/// The user's, or else 1 and, if there are more, exactly as many as the machine has.
std::vector<int> exact_thread_counts();

/// The user's shapes, or else m of 1, 8, 32 and 512 against six weight matrices of real models.
/// --batch replaces every m. Shapes that share a weight matrix are adjacent.
std::vector<Shape> model_shapes();

}  // namespace qkern::bench
