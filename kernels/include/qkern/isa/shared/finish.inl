// The output stage: sums are scaled and written where the caller wants them.

QKERN_KERNEL void finish_floats(const FinishJob<float>& job) noexcept {
  const size_t columns = job.columns;
  float factors[kBlockColumns];
  for (size_t j = 0; j < columns; ++j) {
    factors[j] = job.scales != nullptr ? job.a_scale * job.scales[j] : job.a_scale;
  }
  for (size_t row = 0; row < job.rows; ++row) {
    const float* sums = job.sums + row * kBlockColumns;
    float* out = job.out + row * job.out_stride;
    size_t j = 0;
    for (; j + kLanes <= columns; j += kLanes) store(out + j, load(sums + j) * load(factors + j));
    for (; j < columns; ++j) out[j] = sums[j] * factors[j];
  }
}

/// reference::requantize, a vector at a time.
QKERN_KERNEL void finish_exact(const FinishJob<int32_t>& job) noexcept {
  constexpr size_t kStep = kLanes / 2;
  const size_t whole = job.columns / kLanes * kLanes;
  F64 scales[kBlockColumns / kStep];
  F64 biases[kBlockColumns / kStep];
  for (size_t j = 0; j < whole; j += kLanes) {
    float products[kLanes];
    store(products, settle(splat(job.a_scale) * load(job.scales + j)));
    QKERN_UNROLL
    for (size_t half = 0; half < kLanes; half += kStep) {
      scales[(j + half) / kStep] = load_doubles(products + half);
      biases[(j + half) / kStep] =
          job.bias != nullptr ? load_doubles(job.bias + j + half) : splat(0.0);
    }
  }
  const F64 lowest = splat(reference::kLowestInt32);
  const F64 highest = splat(reference::kHighestInt32);
  for (size_t row = 0; row < job.rows; ++row) {
    const int32_t* sums = job.sums + row * kBlockColumns;
    int32_t* out = job.out + row * job.out_stride;
    for (size_t j = 0; j < whole; j += kStep) {
      const F64 rounded = round_away(settle(load_doubles(sums + j) * scales[j / kStep]));
      store_int32(out + j, min(max(rounded + biases[j / kStep], lowest), highest));
    }
    for (size_t j = whole; j < job.columns; ++j) {
      out[j] = reference::requantize(sums[j], job.a_scale, job.scales[j],
                                     job.bias != nullptr ? job.bias[j] : 0);
    }
  }
}
