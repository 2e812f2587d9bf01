// Norms in f32. A row on which f32 could miss the tolerance goes to the double-precision reference.

/// The means of x - centre and of its square.
struct Moments {
  double first = 0;
  double second = 0;
};

enum class Sums { squares, both, both_about_centre };

template <Sums kSums>
QKERN_INLINE void add_moments(F32 values, F32 centre, F32& sum, F32& squares) noexcept {
  if constexpr (kSums == Sums::both_about_centre) values = settle(values - centre);
  if constexpr (kSums != Sums::squares) sum = sum + values;
  squares = multiply_add(values, values, squares);
}

template <Sums kSums>
QKERN_INLINE Moments moments(const float* x, size_t width, float centre) noexcept {
  constexpr size_t kChains = 4;
  // Short runs in f32, added up in double, keep the error the same at any width.
  constexpr size_t kRun = 32 * kChains * kLanes;
  const F32 centres = splat(centre);
  const size_t whole = width / kLanes * kLanes;
  Moments total;
  size_t i = 0;
  while (i < whole) {
    const size_t end = std::min(i + kRun, whole);
    F32 sum[kChains];
    F32 squares[kChains];
    QKERN_UNROLL
    for (size_t c = 0; c < kChains; ++c) sum[c] = squares[c] = splat(0.0F);
    for (; i + kChains * kLanes <= end; i += kChains * kLanes) {
      QKERN_UNROLL
      for (size_t c = 0; c < kChains; ++c) {
        add_moments<kSums>(load(x + i + c * kLanes), centres, sum[c], squares[c]);
      }
    }
    for (; i < end; i += kLanes) add_moments<kSums>(load(x + i), centres, sum[0], squares[0]);
    if constexpr (kSums != Sums::squares) {
      total.first += sum_lanes((sum[0] + sum[1]) + (sum[2] + sum[3]));
    }
    total.second += sum_lanes((squares[0] + squares[1]) + (squares[2] + squares[3]));
  }
  for (; i < width; ++i) {
    const double value = static_cast<double>(x[i]) - centre;
    total.first += value;
    total.second += value * value;
  }
  const double share = 1 / static_cast<double>(width);
  return {total.first * share, total.second * share};
}

/// Whether squares of this size neither overflowed nor lost bits to underflow. False for NaN.
QKERN_INLINE bool safe_in_f32(double variance) noexcept {
  const uint32_t bits = magnitude_bits(static_cast<float>(variance));
  return bits > magnitude_bits(1e-30F) && bits < magnitude_bits(1e30F);
}

/// Whether the centre was close enough to the mean that taking their gap out cancels few bits.
QKERN_INLINE bool well_centred(const Moments& moments) noexcept {
  return 4 * moments.first * moments.first <= moments.second;
}

QKERN_INLINE void layer_norm_row(const NormJob& job, size_t row) noexcept {
  const size_t width = job.width;
  const float* x = job.x + row * width;
  float* out = job.out + row * width;

  float centre = 0;
  Moments about = moments<Sums::both>(x, width, centre);
  for (int attempt = 0; attempt < 2 && !well_centred(about); ++attempt) {
    centre = static_cast<float>(centre + about.first);
    about = moments<Sums::both_about_centre>(x, width, centre);
  }
  const double variance = about.second - about.first * about.first + job.eps;
  if (!well_centred(about) || !safe_in_f32(variance)) return reference::normalize_row(job, row);

  const double inverse = 1 / std::sqrt(variance);
  const auto scale = static_cast<float>(inverse);
  const auto shift = static_cast<float>(-about.first * inverse);
  const float* gamma = job.gamma;
  const float* beta = job.beta;
  size_t i = 0;
  QKERN_UNROLL_BY(4)
  for (; i + kLanes <= width; i += kLanes) {
    const F32 unit = multiply_add(settle(load(x + i) - splat(centre)), splat(scale), splat(shift));
    store(out + i, multiply_add(unit, load(gamma + i), load(beta + i)));
  }
  for (; i < width; ++i) out[i] = (settled(x[i] - centre) * scale + shift) * gamma[i] + beta[i];
}

QKERN_INLINE void rms_norm_row(const NormJob& job, size_t row) noexcept {
  const size_t width = job.width;
  const float* x = job.x + row * width;
  float* out = job.out + row * width;

  const double mean_square = moments<Sums::squares>(x, width, 0).second + job.eps;
  if (!safe_in_f32(mean_square)) return reference::normalize_row(job, row);

  const float scale = 1 / __builtin_sqrtf(static_cast<float>(mean_square));
  const float* gamma = job.gamma;
  size_t i = 0;
  QKERN_UNROLL_BY(4)
  for (; i + kLanes <= width; i += kLanes) {
    store(out + i, load(x + i) * splat(scale) * load(gamma + i));
  }
  for (; i < width; ++i) out[i] = x[i] * scale * gamma[i];
}

QKERN_KERNEL void layer_norm(const NormJob& job) noexcept {
  for (size_t row = 0; row < job.rows; ++row) layer_norm_row(job, row);
}

QKERN_KERNEL void rms_norm(const NormJob& job) noexcept {
  for (size_t row = 0; row < job.rows; ++row) rms_norm_row(job, row);
}
