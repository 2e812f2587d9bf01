// Where a row's weights come from: seeded random numbers, or a model's file.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <memory_resource>
#include <span>
#include <string>
#include <vector>

#include <qkern/weights.hpp>

#include "workloads/data.hpp"

namespace qkern::bench {

/// Random rows repeat with this period, which makes a large matrix quick to quantize and to check.
/// It is prime, so that no mistake in a tile's index lands on an equal row.
inline constexpr std::size_t kDistinctRows = 127;

struct SharedBytes {
  std::span<const std::byte> view{};
  std::shared_ptr<const void> owner{};  ///< Null if they lie in a mapped file.

  template <class T>
  static SharedBytes copy_of(std::span<T> values) {
    const auto bytes = std::as_bytes(values);
    const auto copy = std::make_shared<const std::vector<std::byte>>(bytes.begin(), bytes.end());
    return {*copy, copy};
  }

  /// Fills `out` with them, again and again.
  void repeat_into(std::span<std::byte> out) const;
};

/// Weights as a file holds them. Describing a matrix costs nothing; its bytes are made on demand.
struct Matrix {
  std::string format{};
  std::size_t rows = 0;
  std::size_t cols = 0;
  std::size_t block_depth = 1;
  std::size_t row_bytes = 0;  ///< 0 if `cols` is no multiple of `block_depth`.
  /// The first rows, or all of them. The rest repeat these.
  std::function<SharedBytes()> distinct_rows{};

  [[nodiscard]] std::size_t bytes() const { return rows * row_bytes; }
};

enum class Variety {
  typical,    ///< Bell-shaped.
  every_code  ///< Also blocks of differing sizes, and codes that no quantizer would choose.
};

Matrix random_matrix(Format format, std::size_t rows, std::size_t cols,
                     Variety variety = Variety::typical);

/// `bytes` must outlive the result.
Matrix matrix_of(Format format, std::size_t rows, std::size_t cols,
                 std::span<const std::byte> bytes);

/// The values of one row's bytes, by the reference tier.
void dequantize(Format format, std::span<const std::byte> row, std::span<float> values);

/// Requires a sample of the rows to be what the reference tier makes of `bytes`. Products are
/// checked against the packed values, so this ties them to their source.
void check_against_bytes(const Weights& weights, std::span<const std::byte> bytes);

/// All the bytes of a typical random matrix.
Buffer<std::byte> random_bytes(Format format, std::size_t rows, std::size_t cols);

/// The same, packed and checked.
Weights random_weights(Format format, std::size_t rows, std::size_t cols, Options options = {},
                       std::pmr::memory_resource* memory = nullptr);

}  // namespace qkern::bench
