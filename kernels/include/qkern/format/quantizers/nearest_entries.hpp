// The quantizer of codebook formats. At a scale s, an entry g misses the weights x by
//
//   |x|^2 + s^2 |g|^2 - 2 s x.g
//
// so one pass over the grid, which keeps the largest x.g for each |g|^2, finds the nearest entry at
// every scale. Errors here leave out |x|^2, which no choice changes.
#pragma once

#include <algorithm>
#include <array>

#include "qkern/format/codebook_packing.hpp"
#include "qkern/format/quantizers/rounding.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// The different |g|^2 of a format's entries with every sign at `kSign`, and which each entry has.
template <HasCodebook F, int kSign>
struct GridNorms {
  using Codes = typename F::Codes;
  static constexpr size_t kEntries = std::size(Codes::Grid::kEntries);

  constexpr GridNorms() noexcept {
    std::array<size_t, kEntries> norm_of{};
    std::array<uint8_t, Codes::Grid::kWidth * kHighestValue<F> * kHighestValue<F> + 1> ranks{};
    for (size_t index = 0; index < kEntries; ++index) {
      for (size_t i = 0; i < Codes::Grid::kWidth; ++i) {
        const int value = F::Values::of(Codes::level(index, i) + kSign * kSignCode);
        norm_of[index] += static_cast<size_t>(value * value);
      }
      ranks[norm_of[index]] = 1;
    }
    for (size_t norm = 0; norm < ranks.size(); ++norm) {
      if (ranks[norm] == 0) continue;
      norms[count] = static_cast<float>(norm);
      ranks[norm] = static_cast<uint8_t>(count++);
    }
    for (size_t index = 0; index < kEntries; ++index) rank_of[index] = ranks[norm_of[index]];
  }

  static constexpr size_t kMost = 128;
  size_t count = 0;
  float norms[kMost] = {};  ///< rising
  uint8_t rank_of[kEntries] = {};
};

template <HasCodebook F, int kSign>
inline constexpr GridNorms<F, kSign> kGridNorms;

/// Some entries against their weights: the sums of |g|^2 and of x.g.
struct EntryFit {
  float norm = 0;
  float dot = 0;

  [[nodiscard]] float error(float scale) const noexcept { return scale * (scale * norm - 2 * dot); }
  EntryFit& operator+=(EntryFit other) noexcept {
    return *this = {norm + other.norm, dot + other.dot};
  }
};

/// The entries that are nearest to an index's weights at some scale.
class Shortlist {
 public:
  struct Choice : EntryFit {
    uint16_t index;
  };

  template <HasCodebook F, int kSign>
  void search(const float* weights) noexcept {
    using Codes = typename F::Codes;
    constexpr auto& kNorms = kGridNorms<F, kSign>;
    // A dot is a whole number of units with its index below it, so that a maximum needs no branch.
    constexpr int kIndices = 1 << 11;
    constexpr size_t kWidth = Codes::Grid::kWidth;
    const float unit =
        __builtin_fabsf(extreme_of(weights, kWidth)) * (kWidth * kHighestValue<F>) / (1 << 19);
    const float inverse = inverse_of(unit);
    // What each value of each nibble of an entry adds to it.
    constexpr size_t kNibbleLevels = kWidth / 4;
    int32_t parts[4][16] = {};
    for (size_t i = 0; i < kWidth; ++i) {
      const auto units = static_cast<int32_t>(round_half_away(weights[i] * inverse));
      for (int nibble = 0; nibble < 16; ++nibble) {
        const int level = nibble >> i % kNibbleLevels * 2 & (kNibbleLevels == 1 ? 7 : 3);
        parts[i / kNibbleLevels][nibble] +=
            units * F::Values::of(level + kSign * kSignCode) * kIndices;
      }
    }
    int32_t best[kNorms.count];
    std::fill_n(best, kNorms.count, INT32_MIN);
    for (int index = 0; index < int{kNorms.kEntries}; ++index) {
      const unsigned entry = Codes::Grid::kEntries[index];
      int32_t& rival = best[kNorms.rank_of[index]];
      rival = std::max(rival, parts[0][entry & 15] + parts[1][entry >> 4 & 15] +
                                  parts[2][entry >> 8 & 15] + parts[3][entry >> 12] + index);
    }
    count_ = 0;
    for (size_t rank = 0; rank < kNorms.count; ++rank) {
      const int32_t index = best[rank] & (kIndices - 1);
      add_to_hull({{kNorms.norms[rank], static_cast<float>(best[rank] - index) / kIndices * unit},
                   static_cast<uint16_t>(index)});
    }
  }

  [[nodiscard]] const Choice& nearest(float scale) const noexcept {
    size_t i = 0;
    while (i + 1 < count_ && hull_[i + 1].error(scale) < hull_[i].error(scale)) ++i;
    return hull_[i];
  }

 private:
  /// Only the upper convex hull of the dots over the norms can ever be nearest.
  void add_to_hull(const Choice& next) noexcept {
    if (count_ > 0 && next.dot <= hull_[count_ - 1].dot) return;
    for (; count_ >= 2; --count_) {
      const Choice& first = hull_[count_ - 2];
      const Choice& second = hull_[count_ - 1];
      if ((second.dot - first.dot) * (next.norm - first.norm) >
          (next.dot - first.dot) * (second.norm - first.norm)) {
        break;
      }
    }
    if (count_ < std::size(hull_)) hull_[count_++] = next;
  }

  Choice hull_[32];
  size_t count_ = 0;
};

/// The search for one span.
template <HasCodebook F>
class SpanSearch {
 public:
  void search(const float* weights) noexcept {
    float targets[kSpan];
    std::copy_n(weights, kSpan, targets);
    for (size_t i = 0; !kShared && i < kSpan; i += kOctetDepth) {
      signs_[i / kOctetDepth] = take_signs(targets + i);
    }
    for (size_t i = 0; i < kIndices; ++i) {
      lists_[0][i].template search<F, 0>(targets + i * kWidth);
      if constexpr (kShared) lists_[1][i].template search<F, 1>(targets + i * kWidth);
    }
    largest_ = __builtin_fabsf(extreme_of(weights, kSpan));
  }

  [[nodiscard]] EntryFit fit(float scale) const noexcept {
    EntryFit total;
    for (size_t i = 0; i < kIndices; i += kRun) total += fit_run(i, shared_sign(i, scale), scale);
    return total;
  }

  [[nodiscard]] float best_scale() const noexcept {
    const auto settle_from = [this](float share) {
      float scale = share * largest_ / kHighestValue<F>;
      for (int turn = 0; turn < 3; ++turn) {
        const EntryFit found = fit(scale);
        scale = found.dot > 0 ? found.dot / found.norm : 0;
      }
      return scale;
    };
    // The last start leads to the smallest entry, whose weights are all equal.
    return best_of({settle_from(0.6F), settle_from(0.85F), settle_from(1.1F), settle_from(1.7F),
                    settle_from(16)},
                   [this](float scale) { return fit(scale).error(scale); });
  }

  void write_codes(float scale, size_t span, typename F::Codes& codes) const noexcept {
    for (size_t i = 0; i < kIndices; ++i) {
      const size_t sign = shared_sign(i / kRun * kRun, scale);
      codes.indices[span * kIndices + i] = lists_[sign][i].nearest(scale).index;
      const size_t octet = i * kWidth / kOctetDepth;
      codes.signs[span * kSpan / kOctetDepth + octet] =
          kShared ? (sign != 0 ? 0xff : 0) : signs_[octet];
    }
  }

 private:
  using Signs = typename F::Codes::Signs;
  static constexpr bool kShared = Signs::kKind == SignKind::shared;
  static constexpr size_t kSpan = F::Scales::kSpan;
  static constexpr size_t kWidth = F::Codes::Grid::kWidth;
  static constexpr size_t kIndices = kSpan / kWidth;
  static constexpr size_t kRun = Signs::kDepth / kWidth;  ///< the indices that are signed together

  /// Leaves magnitudes. If an octet must have an even count, its smallest gets the wrong sign.
  static uint8_t take_signs(float* octet) noexcept {
    unsigned signs = 0;
    size_t smallest = 0;
    for (size_t i = 0; i < kOctetDepth; ++i) {
      signs |= octet[i] < 0 ? 1U << i : 0;
      octet[i] = __builtin_fabsf(octet[i]);
      if (octet[i] < octet[smallest]) smallest = i;
    }
    if (Signs::kKind == SignKind::even && __builtin_parity(signs) != 0) {
      signs ^= 1U << smallest;
      octet[smallest] = -octet[smallest];
    }
    return static_cast<uint8_t>(signs);
  }

  [[nodiscard]] EntryFit fit_run(size_t first, size_t sign, float scale) const noexcept {
    EntryFit total;
    for (size_t i = first; i < first + kRun; ++i) total += lists_[sign][i].nearest(scale);
    return total;
  }

  [[nodiscard]] size_t shared_sign(size_t first, float scale) const noexcept {
    if constexpr (kShared) {
      return fit_run(first, 1, scale).error(scale) < fit_run(first, 0, scale).error(scale) ? 1 : 0;
    }
    return 0;
  }

  Shortlist lists_[kShared ? 2 : 1][kIndices];
  uint8_t signs_[kSpan / kOctetDepth] = {};
  float largest_ = 0;
};

struct NearestEntries {
  /// At this magnitude, even a span of equal weights finds a scale that is large enough.
  template <class F>
  static constexpr float kLimit = kHalfLimit * 8;

  template <class F>
  static void quantize(const float* values, Block<F>& block) noexcept {
    using Scales = typename F::Scales;
    constexpr size_t kSpans = Block<F>::kSpans;
    constexpr int kHighestSubCode = (1 << Scales::SubCodes::kBits) - 1;
    SpanSearch<F> spans[kSpans];
    float wanted[kSpans];
    for (size_t span = 0; span < kSpans; ++span) {
      spans[span].search(values + span * Scales::kSpan);
      wanted[span] = spans[span].best_scale();
    }
    // Every sub-scale is tried, since entries that differ only in size fit at scales far apart.
    const auto error_with = [&](uint16_t scale_bits) {
      block.scale_bits = scale_bits;
      float total = 0;
      for (size_t span = 0; span < kSpans; ++span) {
        float least_error = kLargestFloat;
        int8_t best = 1;
        for (int code = 0; code <= kHighestSubCode; ++code) {
          block.sub_scales[span] = static_cast<int8_t>(Scales::sub_of(code));
          const float error = spans[span].fit(block.scale(span)).error(block.scale(span));
          if (error >= least_error) continue;
          least_error = error;
          best = block.sub_scales[span];
        }
        block.sub_scales[span] = best;
        total += least_error;
      }
      return total;
    };
    const float whole =
        extreme_of(wanted, kSpans) * Scales::kLift / Scales::sub_of(kHighestSubCode);
    error_with(best_of({covering_half(whole), finite_half(whole * 0.94F)}, error_with));
    for (size_t span = 0; span < kSpans; ++span) {
      spans[span].write_codes(block.scale(span), span, block.codes);
    }
  }
};

}  // namespace qkern::detail::inline QKERN_FLAGS
