#include "peers/matrices.hpp"

#include <algorithm>
#include <memory>

#include <qkern/weights.hpp>

#include "workloads/data.hpp"

namespace qkern::bench::versus {
namespace {

// A prime, so that no mistake in a tile's index lands on an equal row.
constexpr std::size_t kDistinctRows = 61;
constexpr std::size_t kSmallestBlock = 16;

// Neighbouring blocks get different scales, so that a kernel which takes the wrong one fails.
std::vector<std::byte> quantize_random_rows(Format format, std::size_t rows, std::size_t cols) {
  Buffer<float> values = random_normal(rows * cols, 3);
  const Buffer<float> sizes = random_uniform(values.size() / kSmallestBlock + 1, 4, 0.5F, 1.5F);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] *= sizes[i / kSmallestBlock];
  std::vector<std::byte> bytes(file_bytes(format, rows, cols));
  Weights::from_f32(format, values, rows, cols, {.threads = 1}).to_bytes(bytes);
  return bytes;
}

}  // namespace

Matrix matrix_of(Format format, std::size_t rows, std::size_t cols,
                 std::span<const std::byte> bytes) {
  return {.format = std::string(format_name(format)),
          .rows = rows,
          .cols = cols,
          .row_bytes = file_bytes(format, 1, cols),
          .distinct = bytes,
          .dequantize = [format](std::span<const std::byte> row, std::span<float> values) {
            Weights::from_bytes(format, row, 1, values.size()).dequantize_row(0, values);
          }};
}

Matrix random_matrix(Format format, std::size_t rows, std::size_t cols) {
  static Matrix latest;
  if (latest.format != format_name(format) || latest.rows != rows || latest.cols != cols) {
    const auto bytes = std::make_shared<const std::vector<std::byte>>(
        quantize_random_rows(format, std::min(rows, kDistinctRows), cols));
    latest = matrix_of(format, rows, cols, *bytes);
    latest.owner = bytes;
  }
  return latest;
}

Matrix with_positive_scales(Matrix matrix) {
  if (matrix.format != format_name(Format::q4_0)) return matrix;
  const auto bytes =
      std::make_shared<std::vector<std::byte>>(matrix.distinct.begin(), matrix.distinct.end());
  const std::size_t block_bytes = file_bytes(Format::q4_0, 1, block_depth(Format::q4_0));
  for (std::size_t block = 0; block < bytes->size(); block += block_bytes) {
    (*bytes)[block] |= std::byte{1};  // never zero
    (*bytes)[block + 1] &= std::byte{0x7F};
  }
  matrix.distinct = *bytes;
  matrix.owner = bytes;
  return matrix;
}

}  // namespace qkern::bench::versus
