// Where the weights of a format's rows come from.
#pragma once

#include <span>

#include <qkern/format.hpp>

#include "peers/operands.hpp"

namespace qkern::bench::versus {

/// Seeded bell-shaped weights whose size varies along a row. The latest matrix is remembered.
Matrix random_matrix(Format format, std::size_t rows, std::size_t cols);

/// `bytes` must outlive the result.
Matrix matrix_of(Format format, std::size_t rows, std::size_t cols,
                 std::span<const std::byte> bytes);

/// Q4_0 weights with each scale replaced by its size, or any others as they are. They take a kernel
/// just as long.
Matrix with_positive_scales(Matrix matrix);

}  // namespace qkern::bench::versus
