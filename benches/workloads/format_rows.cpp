#include "workloads/format_rows.hpp"

#include <fmt/format.h>

#include "workloads/data.hpp"
#include "workloads/verify.hpp"

namespace qkern::bench {

std::vector<Activations> activations_for(Format format) {
  if (is_float(format)) return {Activations::f32};
  return {Activations::f32, Activations::int8};
}

std::string_view activations_name(Activations activations) {
  return activations == Activations::int8 ? "a8" : "f32";
}

std::string kernel_name(Format format, Activations activations) {
  return fmt::format("{}_{}", format_name(format), activations_name(activations));
}

Work matmul_work(Format format, Shape shape) {
  return {shape.operations(), Weights::bytes_needed(format, shape.n, shape.k) +
                                  shape.m * (shape.k + shape.n) * sizeof(float)};
}

// Every quantized format can use the byte multiplier, those of 8 bits by moving the signs.
Multiplier matmul_multiplier(Format format, Activations activations) {
  return activations == Activations::f32 || is_float(format) ? Multiplier::f32 : Multiplier::int4;
}

void check_against_bytes(const Weights& weights, std::span<const std::byte> bytes) {
  constexpr std::size_t kRowsChecked = 8;
  const Options reference{.threads = 1, .isa = Isa::reference};
  const std::size_t row_bytes = bytes.size() / weights.rows();
  Buffer<float> actual(weights.cols());
  Buffer<float> expected(weights.cols());
  for (const std::size_t row : sample_indices(weights.rows(), kRowsChecked, 1)) {
    weights.dequantize_row(row, actual);
    Weights::from_bytes(weights.format(), bytes.subspan(row * row_bytes, row_bytes), 1,
                        weights.cols(), reference)
        .dequantize_row(0, expected);
    require_equal(actual, expected, "weight row " + std::to_string(row));
  }
}

}  // namespace qkern::bench
