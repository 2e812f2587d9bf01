// The order in which one or two rows read their weights: choosing it, pinning it, and its bits.
#include <cstdlib>

#include <qkern/engine/read_trial.hpp>

#include "kernels/format_samples.hpp"

namespace qkern::test {
namespace {

// Puts back the orders that it found.
class PinnedOrders {
 public:
  explicit PinnedOrders(ReadOrders orders) { set_read_orders(orders); }
  PinnedOrders(const PinnedOrders&) = delete;
  PinnedOrders& operator=(const PinnedOrders&) = delete;
  ~PinnedOrders() { EXPECT_NO_THROW(set_read_orders(before_)); }

 private:
  ReadOrders before_ = read_orders();
};

bool has_read_orders(Isa isa, Format format, size_t m) {
  if (format >= Format::iq1_s && format <= Format::tq1_0) return false;  // They wait on decoding.
  return isa == Isa::avx512_vnni || isa == Isa::amx ? m <= 2 : isa == Isa::avx2 && m == 1;
}

TEST_P(Tier, EveryReadOrderGivesTheSameBits) {
  Random random(1);
  for (const Format format : all_formats) {
    if (is_float(format)) continue;
    const Weights weights = random_weights(format, 150, cols_for(format, 1100), random);
    const std::vector<float> a = random_matrix(3, weights.cols(), random);
    const Options chosen{1, Activations::int8_row, isa()};
    const std::vector<float> expected = multiply(weights, a, 3, chosen);
    EXPECT_EQ(last_product_path().read_order, ReadOrder::automatic);
    for (const ReadOrder order : all_read_orders) {
      const bool wide = format == Format::q8_0 || format == Format::row_int8;
      const PinnedOrders pinned(wide ? ReadOrders{ReadOrder::automatic, order}
                                     : ReadOrders{order, ReadOrder::automatic});
      for (const size_t m : {1u, 2u}) {
        const span<const float> part = span(expected).first(m * 150);
        ASSERT_TRUE(same_bits(multiply(weights, a, m, chosen), {part.begin(), part.end()}))
            << format << ' ' << read_order_name(order);
        EXPECT_EQ(last_product_path().read_order,
                  has_read_orders(isa(), format, m) ? order : ReadOrder::automatic)
            << format;
      }
    }
  }
}

TEST_P(Tier, TheFirstLargeProductChoosesAReadOrderAndWritesItsOutputOnce) {
  if (!has_read_orders(isa(), Format::q4_0, 1)) return;
  Random random(2);
  const PinnedOrders undecided({});
  const Options chosen{2, Activations::int8, isa()};
  const std::vector<float> a = random.gaussians(1024);
  multiply(random_weights(Format::q4_0, 64, 1024, random), a, 1, chosen);
  EXPECT_EQ(read_orders().narrow, ReadOrder::automatic);

  const Weights large = random_weights(Format::q4_0, 500, 1024, random);
  std::vector<float> out(500, 0.0f);
  matmul(large, a, 1, out, {.accumulate = true}, chosen);
  EXPECT_NE(read_orders().narrow, ReadOrder::automatic);
  EXPECT_EQ(last_product_path().read_order, read_orders().narrow);
  EXPECT_EQ(read_orders().wide, ReadOrder::automatic);
  EXPECT_EQ(out, multiply(large, a, 1, {1, Activations::int8, Isa::reference}));
}

// `times` has the usual time of each order. Every eighth reading is disturbed.
ReadOrder fastest_of(std::array<size_t, 3> times) {
  size_t readings = 0;
  return detail::fastest_read_order([&](ReadOrder order) {
    return times.at(static_cast<size_t>(order) - 1) * (++readings % 8 == 0 ? 9 : 1);
  });
}

TEST(ReadOrder, TheFastestMustWinByAMarginAndDespiteNoise) {
  EXPECT_EQ(fastest_of({100, 113, 150}), ReadOrder::four_streams);
  EXPECT_EQ(fastest_of({100, 97, 96}), ReadOrder::four_streams);
  EXPECT_EQ(fastest_of({100, 68, 74}), ReadOrder::one_stream);
  EXPECT_EQ(fastest_of({100, 80, 78}), ReadOrder::one_stream);
  EXPECT_EQ(fastest_of({100, 85, 71}), ReadOrder::one_bare_stream);
}

TEST(ReadOrder, NamesRoundTripAndOthersAreRefused) {
  for (const ReadOrder order : all_read_orders)
    EXPECT_EQ(parse_read_order(read_order_name(order)), order);
  EXPECT_EQ(parse_read_order("automatic"), ReadOrder::automatic);
  EXPECT_FALSE(parse_read_order("unknown"));
  EXPECT_TRUE(is_refused([] { set_read_orders({ReadOrder::one_stream, ReadOrder{4}}); }, {"is 4"}));
}

// CTest runs this alone, with QKERN_READ_ORDER.
TEST(ReadOrder, TheEnvironmentPinsThem) {
  if (std::getenv("QKERN_READ_ORDER") == nullptr) GTEST_SKIP() << "QKERN_READ_ORDER is not set";
  EXPECT_EQ(read_orders().narrow, ReadOrder::one_bare_stream);
  EXPECT_EQ(read_orders().wide, ReadOrder::one_stream);
}

}  // namespace
}  // namespace qkern::test
