// The Dot for narrow weights on a tier with no dot-product instruction: each lane is two int16
// sums, one for each pair of a quad. The tier provides add_shorts, add_halves, and PairProducts
// with:
//
//   kQuadBytes, weights, activations      as in a Dot
//   multiply(weights, activations)        each pair's two products, added
//   arrange_pairs(values, count, out)     prepares them, and gives their totals as two int16
//   factors(sub_scales), multiple(shorts, factors)     both sums times the sub-scale, added
//
// The sums may wrap on the way. They start with a *centre* of the weights' range taken out, so that
// they end within int16.

template <class Operands>
constexpr bool fits_shorts(int centre) noexcept {
  const auto farthest = static_cast<size_t>(std::max(centre, Operands::kHighestByte - centre));
  return farthest * Operands::kLargestActivation * Operands::kDepth / 2 <= INT16_MAX;
}

/// The offset itself if that will do, since nothing is then left to correct.
template <class Operands>
inline constexpr int kCentre = fits_shorts<Operands>(Operands::kOffset)
                                   ? Operands::kOffset
                                   : (Operands::kHighestByte + 1) / 2;

template <bool kStarts, bool kCorrects>
struct PairDot : PairProducts {
  template <class Operands>
  static constexpr bool kExactFor = fits_shorts<Operands>(kCentre<Operands>) &&
                                    (kStarts || kCentre<Operands> == 0) &&
                                    (kCorrects || kCentre<Operands> == Operands::kOffset);

  template <class Operands>
  QKERN_INLINE static Arranged arrange(const int8_t* values, size_t count, int8_t* out) noexcept {
    const uint32_t totals = arrange_pairs(values, count, out);
    const int32_t first = static_cast<int16_t>(totals);
    const int32_t second = static_cast<int16_t>(totals >> 16);
    const uint32_t start = static_cast<uint16_t>(-kCentre<Operands> * first) |
                           static_cast<uint32_t>(-kCentre<Operands> * second) << 16;
    return {.terms = {.start = static_cast<int32_t>(start),
                      .correction = (kCentre<Operands> - Operands::kOffset) * (first + second)},
            .total = first + second};
  }

  QKERN_INLINE static I32 start(const DotTerms& terms) noexcept {
    return kStarts ? pin(splat(terms.start)) : splat(0);
  }

  template <class Weights, class Activations>
  QKERN_INLINE static I32 accumulate(I32 sums, const Weights& w, const Activations& a) noexcept {
    return pin(add_shorts(sums, multiply(w, a)));
  }

  QKERN_INLINE static I32 total(I32 sums, const DotTerms& terms) noexcept {
    return kCorrects ? add_halves(sums) + splat(terms.correction) : add_halves(sums);
  }

  QKERN_INLINE static I32 add_multiple(I32 to, I32 sums, I32 by) noexcept requires(!kCorrects) {
    return to + multiple(sums, by);
  }
};

/// The cheapest PairDot that is exact for the operands, or else `Wide`.
template <class Operands, class Wide>
using PairDotOr =
    std::conditional_t<fits_shorts<Operands>(kCentre<Operands>),
                       PairDot<kCentre<Operands> != 0, kCentre<Operands> != Operands::kOffset>,
                       Wide>;
