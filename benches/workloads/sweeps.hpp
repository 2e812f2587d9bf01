// The batch sizes and thread counts that the user asked the model-scale groups to sweep.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace qkern::bench {

/// The values of --batch, in the order given and without repeats; empty without that flag.
const std::vector<std::size_t>& user_batches();

/// The same for --threads.
const std::vector<int>& user_threads();

/// The user's, or else `usual`.
std::vector<std::size_t> batches_or(std::vector<std::size_t> usual);

// Each takes a list such as "1,8,512", and throws UsageError for any other text.
void add_user_batches(const std::string& list);
void add_user_threads(const std::string& list);

}  // namespace qkern::bench
