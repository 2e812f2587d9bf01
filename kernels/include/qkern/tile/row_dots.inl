// Dot products with weights that are not packed. The tier provides RowDot:
//
//   kStep             the bytes of one step
//   kBias             what accumulate adds to each weight
//   activations(a)    the activations of one step
//   accumulate(sums, weights, activations)

template <size_t kRows>
QKERN_INLINE void dot_some_rows(const int8_t* a, const int8_t* b, size_t stride, size_t k,
                                uint32_t bias_sum, int32_t* out) noexcept {
  I32 sums[kRows];
  QKERN_UNROLL
  for (size_t r = 0; r < kRows; ++r) sums[r] = splat(0);
  size_t i = 0;
  for (; i + RowDot::kStep <= k; i += RowDot::kStep) {
    const auto activations = RowDot::activations(a + i);
    QKERN_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      sums[r] = RowDot::accumulate(sums[r], b + r * stride + i, activations);
    }
  }
  QKERN_UNROLL
  for (size_t r = 0; r < kRows; ++r) {
    out[r] = static_cast<int32_t>(static_cast<uint32_t>(sum_lanes(sums[r])) - bias_sum);
  }
  if (i == k) return;
  for (size_t r = 0; r < kRows; ++r) {
    out[r] += static_cast<int32_t>(reference::dot(a + i, b + r * stride + i, k - i));
  }
}

QKERN_KERNEL void row_dots(const int8_t* a, const int8_t* b, size_t stride, size_t rows, size_t k,
                           int32_t* out) noexcept {
  // What the bias adds to every row is its sum for a row of zeros.
  uint32_t bias_sum = 0;
  if constexpr (RowDot::kBias != 0) {
    static constexpr int8_t kZeros[RowDot::kStep] = {};
    I32 sums = splat(0);
    for (size_t i = 0; i + RowDot::kStep <= k; i += RowDot::kStep) {
      sums = RowDot::accumulate(sums, kZeros, RowDot::activations(a + i));
    }
    bias_sum = static_cast<uint32_t>(sum_lanes(sums));
  }
  constexpr size_t kRows = 8;
  size_t row = 0;
  for (; row + kRows <= rows; row += kRows) {
    dot_some_rows<kRows>(a, b + row * stride, stride, k, bias_sum, out + row);
  }
  for (; row < rows; ++row) dot_some_rows<1>(a, b + row * stride, stride, k, bias_sum, out + row);
}
