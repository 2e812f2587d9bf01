// The file of --tokens.
#pragma once

#include <filesystem>
#include <vector>

#include "groups/gguf/quality.hpp"

namespace qkern::bench::forward {

/// Ids separated by white space or commas, with or without JSON's brackets. Throws UsageError
/// unless they are a text of two tokens or more that the model can take.
std::vector<Token> read_tokens(const std::filesystem::path& path, const Architecture& model);

}  // namespace qkern::bench::forward
