#include "workloads/matrix.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "workloads/last_built.hpp"
#include "workloads/verify.hpp"

namespace qkern::bench {
namespace {

// So that a kernel which takes a neighbouring block's scale fails.
void vary_sizes(std::span<float> values) {
  constexpr std::size_t kSmallestBlock = 16;
  const Buffer<float> sizes = random_uniform(values.size() / kSmallestBlock + 1, 4, 0.5F, 1.5F);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] *= sizes[i / kSmallestBlock];
}

// Writes every value of a byte to several places. That needs no knowledge of the format: a change
// that hits a scale's exponent makes its block far larger or smaller, and is taken back.
void scatter_every_code(Format format, std::size_t cols, std::span<std::byte> bytes) {
  std::vector<float> values(block_depth(format) > 1 ? block_depth(format) : cols);
  const std::size_t block_bytes = file_bytes(format, 1, values.size());
  const auto size_at = [&](std::size_t place) {
    try {
      dequantize(format, bytes.subspan(place - place % block_bytes, block_bytes), values);
    } catch (const std::invalid_argument&) {
      return 0.0;  // not finite
    }
    return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
  };
  std::byte code{0x88};  // first, since it is a negative zero in some formats
  const auto next_code = [&] { return static_cast<std::byte>(std::to_integer<int>(code) + 127); };
  for (const std::size_t place :
       sample_indices(bytes.size(), std::min<std::size_t>(1024, bytes.size() / 16), 5)) {
    // Q8_0 has no -128: ggml never writes it, and kernels that move signs count on that.
    if (format == Format::q8_0 && code == std::byte{0x80}) code = next_code();
    const double before = size_at(place);
    const std::byte earlier = std::exchange(bytes[place], code);
    if (const double after = size_at(place); after > before / 4 && after < before * 4) {
      code = next_code();
    } else {
      bytes[place] = earlier;
    }
  }
}

SharedBytes random_rows(Format format, std::size_t rows, std::size_t cols, Variety variety) {
  Buffer<float> values = random_normal(rows * cols, kWeightSeed);
  if (variety == Variety::every_code) vary_sizes(values);
  std::vector<std::byte> bytes(file_bytes(format, rows, cols));
  Weights::from_f32(format, values, rows, cols, {.threads = 1}).to_bytes(bytes);
  if (variety == Variety::every_code && !is_float(format)) scatter_every_code(format, cols, bytes);
  return SharedBytes::copy_of(std::span(bytes));
}

}  // namespace

void SharedBytes::repeat_into(std::span<std::byte> out) const {
  for (std::size_t done = 0; done < out.size(); done += view.size()) {
    std::copy_n(view.begin(), std::min(view.size(), out.size() - done), &out[done]);
  }
}

Matrix matrix_of(Format format, std::size_t rows, std::size_t cols,
                 std::span<const std::byte> bytes) {
  const std::size_t depth = block_depth(format);
  return {std::string(format_name(format)),
          rows,
          cols,
          depth,
          cols % depth == 0 ? file_bytes(format, 1, cols) : 0,
          [bytes] { return SharedBytes{bytes}; }};
}

Matrix random_matrix(Format format, std::size_t rows, std::size_t cols, Variety variety) {
  Matrix matrix = matrix_of(format, rows, cols, {});
  matrix.distinct_rows = [=, rows = std::min(rows, kDistinctRows)] {
    const std::string key =
        fmt::format("{} {}x{} {}", format_name(format), rows, cols, static_cast<int>(variety));
    return *last_built(key, [=] { return random_rows(format, rows, cols, variety); });
  };
  return matrix;
}

void dequantize(Format format, std::span<const std::byte> row, std::span<float> values) {
  Weights::from_bytes(format, row, 1, values.size(), {.threads = 1, .isa = Isa::reference})
      .dequantize_row(0, values);
}

void check_against_bytes(const Weights& weights, std::span<const std::byte> bytes) {
  constexpr std::size_t kRowsChecked = 8;
  const std::size_t row_bytes = bytes.size() / weights.rows();
  Buffer<float> actual(weights.cols());
  Buffer<float> expected(weights.cols());
  for (const std::size_t row : sample_indices(weights.rows(), kRowsChecked, 1)) {
    weights.dequantize_row(row, actual);
    dequantize(weights.format(), bytes.subspan(row * row_bytes, row_bytes), expected);
    require_equal(actual, expected, "weight row " + std::to_string(row));
  }
}

Buffer<std::byte> random_bytes(Format format, std::size_t rows, std::size_t cols) {
  Buffer<std::byte> bytes(file_bytes(format, rows, cols));
  random_matrix(format, rows, cols).distinct_rows().repeat_into(bytes);
  return bytes;
}

Weights random_weights(Format format, std::size_t rows, std::size_t cols, Options options,
                       std::pmr::memory_resource* memory) {
  const Buffer<std::byte> bytes = random_bytes(format, rows, cols);
  Weights weights = Weights::from_bytes(format, bytes, rows, cols, options, memory);
  check_against_bytes(weights, bytes);
  return weights;
}

}  // namespace qkern::bench
