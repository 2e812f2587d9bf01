// Products with f32 output on the reference tier, which shares nothing with the driver.
#pragma once

#include <algorithm>

#include "qkern/base/packed_matrix.hpp"
#include "qkern/base/scratch.hpp"
#include "qkern/reference/float_product.hpp"
#include "qkern/reference/quantize.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// For f32 and bf16 activations.
[[gnu::cold]] inline void multiply_floats_by_reference(const FormatTable& table,
                                                       const Panels& panels, const Rows<float>& a,
                                                       const Destination<float>& to,
                                                       Activations used) {
  const ThreadScratch<Scratch::product> scratch(a.depth * sizeof(float));
  auto* const weights = reinterpret_cast<float*>(scratch.data());
  for (size_t j = 0; j < panels.rows; ++j) {
    table.dequantize_row(panels, j, weights);
    for (size_t i = 0; i < a.count; ++i) {
      const float sum = reference::float_sum(a.row(i).values, weights, a.depth, used);
      reference::finish(sum, nullptr, to, i, j);
    }
  }
}

/// For int8 and int8_row activations.
[[gnu::cold]] inline void multiply_bytes_by_reference(const FormatTable& table,
                                                      const Panels& panels, const Rows<float>& a,
                                                      const Destination<float>& to,
                                                      Activations used) {
  constexpr size_t kBatch = 16;  // rows that share one decoding of the weights
  const bool by_row = used == Activations::int8_row;
  const size_t groups = divide_up(a.depth, kGroupDepth);
  const ThreadScratch<Scratch::product> scratch(std::min(a.count, kBatch) * groups *
                                                sizeof(QuantizedGroup));
  for (size_t first = 0; first < a.count; first += kBatch) {
    Rows<float> batch = a.part(first, std::min(kBatch, a.count - first));
    if (batch.quantized == nullptr) {
      auto* const quantized = reinterpret_cast<QuantizedGroup*>(scratch.data());
      const auto quantize = by_row ? reference::to_groups_of_one_scale : reference::to_groups;
      for (size_t i = 0; i < batch.count; ++i) {
        quantize(batch.row(i).values, a.depth, quantized + i * groups);
      }
      batch.quantized = quantized;
    }
    for (size_t j = 0; j < panels.rows; ++j) {
      float sums[kBatch];
      (by_row ? table.int8_row_sums : table.int8_sums)(panels, j, batch, sums);
      for (size_t i = 0; i < batch.count; ++i) {
        reference::finish(sums[i], panels.scales, to, first + i, j);
      }
    }
  }
}

/// `a` has no picks, and `to` has the caller's own scale.
inline void multiply_by_reference(const FormatTable& table, const Panels& panels,
                                  const Rows<float>& a, Destination<float> to, Activations used) {
  if (used == Activations::f32 || used == Activations::bf16) {
    multiply_floats_by_reference(table, panels, a, to, used);
  } else {
    to.scale *= table.info.sum_scale;
    multiply_bytes_by_reference(table, panels, a, to, used);
  }
  last_path = {Isa::reference, used, Tiles::none, 1};
}

}  // namespace qkern::detail::inline QKERN_FLAGS
