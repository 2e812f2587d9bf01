// Reads the target/criterion folder of Criterion, Rust's benchmark library.
#pragma once

#include <filesystem>
#include <optional>

#include "runs/run.hpp"

namespace qkern::compare {

// The latest samples of each benchmark in or below `folder`, under its full id, as one run.
// Nothing if the folder is not Criterion's.
std::optional<Run> read_criterion(const std::filesystem::path& folder, TimeKind time);

}  // namespace qkern::compare
