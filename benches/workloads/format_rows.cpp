#include "workloads/format_rows.hpp"

#include <fmt/format.h>

#include <array>

#include "workloads/data.hpp"
#include "workloads/verify.hpp"

namespace qkern::bench {

std::vector<Activations> activations_for(Format format) {
  std::vector<Activations> kinds{Activations::f32};
  const Activations used = activations_used(format, 0, {.activations = Activations::int8});
  if (used != Activations::f32) kinds.push_back(used);
  return kinds;
}

std::optional<Activations> coarse_activations_for(Format format, std::size_t k, Isa isa) {
  for (const Activations asked : {Activations::int8_row, Activations::bf16}) {
    if (activations_used(format, k, {.activations = asked, .isa = isa}) == asked) return asked;
  }
  return std::nullopt;
}

std::string_view activations_name(Activations activations) {
  constexpr std::array<std::string_view, all_activations.size()> kNames{"f32", "a8", "a8row",
                                                                        "bf16"};
  return kNames.at(static_cast<std::size_t>(activations));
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
  constexpr std::array<Multiplier, all_activations.size()> kMultipliers{
      Multiplier::f32, Multiplier::int4, Multiplier::int4, Multiplier::bf16};
  const Activations used =
      activations_used(format, 0, {.activations = activations, .isa = Isa::reference});
  return kMultipliers.at(static_cast<std::size_t>(used));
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
