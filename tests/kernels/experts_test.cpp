// matmul_experts, against a plain product for each choice.
#include "kernels/documented_paths.hpp"

namespace qkern::test {
namespace {

struct Mixture {
  Mixture(Format format, size_t count, Shape size, size_t used, bool row_per_choice)
      : shape(size), routing{{}, used, row_per_choice, used + 2} {
    for (size_t i = 0; i < count; ++i)
      experts.push_back(random_weights(format, shape.n, shape.k, random));
    // Half go to one expert, so that each kind of tile runs. The gaps hold no expert's number.
    choices.assign(shape.m * routing.stride - 2, -7);
    for (size_t i = 0; i < choices.size(); ++i) {
      if (i % routing.stride >= used) continue;
      choices[i] = i % 2 == 0 ? 1 : static_cast<int32_t>(i * i / 3 % (count + 1)) - 1;
    }
    routing.experts = choices;
    a = random_matrix(input_rows(), shape.k, random);
  }

  [[nodiscard]] size_t input_rows() const {
    return shape.m * (routing.row_per_choice ? routing.used : 1);
  }
  [[nodiscard]] std::vector<float> blank() const {
    return std::vector(shape.m * routing.used * shape.n, kNan);
  }

  [[nodiscard]] std::vector<float> one_by_one(Options options) const {
    std::vector<float> out(blank().size(), 0.0f);
    for (size_t choice = 0; choice < shape.m * routing.used; ++choice) {
      const size_t token = choice / routing.used;
      const int32_t expert = choices[token * routing.stride + choice % routing.used];
      if (expert == -1) continue;
      matmul(experts[static_cast<size_t>(expert)],
             span(a).subspan((routing.row_per_choice ? choice : token) * shape.k), 1,
             span(out).subspan(choice * shape.n), {}, options);
    }
    return out;
  }

  Random random{1};
  Shape shape;
  Routing routing;
  std::vector<Weights> experts;
  std::vector<int32_t> choices;
  std::vector<float> a;
};

TEST_P(Tier, ExpertsGiveTheBitsOfPlainProductsInEveryFormat) {
  for (const Format format : all_formats) {
    const bool row_per_choice = static_cast<int>(format) % 2 == 0;
    const Mixture mix(format, 5, {14, 19, cols_for(format, 40)}, 3, row_per_choice);
    for (const Activations activations : {Activations::int8, Activations::int8_row}) {
      if (activations == Activations::int8_row && !has_row_scales(format)) continue;
      const Options chosen{1, activations, isa()};
      std::vector<float> out = mix.blank();
      matmul_experts(mix.experts, mix.routing, mix.a, mix.shape.m, out, chosen);
      EXPECT_TRUE(ran_on(isa(), format, activations));
      const std::vector<float> expected = mix.one_by_one(chosen);
      if (is_float(format)) {
        EXPECT_LE(relative_l2_error(out, std::vector<double>(expected.begin(), expected.end())),
                  1e-5)
            << format;
      } else {
        EXPECT_TRUE(same_bits(out, expected)) << format;
      }
    }
  }
}

TEST_P(Tier, ExpertsGiveTheSameBitsOnThreadsInSharesAndFromQuantizedRows) {
  for (const size_t m : {1u, 23u}) {
    for (const bool row_per_choice : {false, true}) {
      const Mixture mix(Format::q5_0, 6, {m, 75, 64}, 4, row_per_choice);
      const std::vector<float> expected = mix.one_by_one({1, Activations::int8, isa()});
      std::vector<float> out = mix.blank();
      matmul_experts(mix.experts, mix.routing, mix.a, m, out, {3, Activations::int8, isa()});
      EXPECT_TRUE(same_bits(out, expected));

      std::vector<std::byte> memory(QuantizedActivations::bytes_needed(mix.input_rows(), 64));
      QuantizedActivations::quantize_into(mix.a, mix.input_rows(), 64, memory, options());
      const auto quantized = QuantizedActivations::view(memory, mix.input_rows(), 64);
      for (const int count : {2, 37}) {
        out = mix.blank();
        size_t written = 0;
        for (int index = 0; index < count; ++index) {
          std::vector<float> own = mix.blank();
          matmul_experts(mix.experts, mix.routing, quantized, own,
                         {.isa = isa(), .share = {index, count}});
          for (size_t i = 0; i < own.size(); ++i) {
            if (!std::isnan(own[i])) out[i] = own[i], ++written;
          }
        }
        EXPECT_EQ(written, out.size());
        EXPECT_TRUE(same_bits(out, expected)) << count << " shares";
      }
    }
  }
}

TEST(Experts, TakeMoreChoicesThanOneSortAndMoreRowsThanOnePass) {
  for (const Shape shape : {Shape{22'000, 2, 32}, {700, 2, 4096}}) {
    const Mixture mix(Format::q8_0, 3, shape, 3, false);
    std::vector<float> out = mix.blank();
    matmul_experts(mix.experts, mix.routing, mix.a, shape.m, out, {2, Activations::int8});
    EXPECT_TRUE(same_bits(out, mix.one_by_one({1, Activations::int8}))) << shape;
  }
}

TEST(Experts, ReadRowsThatLieApart) {
  const Mixture mix(Format::q8_0, 3, {4, 5, 32}, 2, true);
  std::vector<float> spread(size_t{8} * 40 - 8, kNan), out = mix.blank();
  for (size_t i = 0; i < mix.a.size(); ++i) spread[i / 32 * 40 + i % 32] = mix.a[i];
  matmul_experts(mix.experts, mix.routing, Strided(spread, 40), 4, out, {1, Activations::int8});
  EXPECT_TRUE(same_bits(out, mix.one_by_one({1, Activations::int8})));
}

TEST(Experts, RefuseBadArgumentsBeforeWriting) {
  Mixture mix(Format::q8_0, 3, {4, 5, 32}, 2, false);
  std::vector<float> out = mix.blank();
  const auto call = [&] { matmul_experts(mix.experts, mix.routing, mix.a, 4, out); };
  for (const int32_t wrong : {3, -2}) {
    mix.choices.back() = wrong;
    EXPECT_TRUE(is_refused(call, {"matmul_experts", "routing.experts[13]"}));
  }
  mix.choices.back() = 0;
  EXPECT_TRUE(
      is_refused([&] { matmul_experts({}, mix.routing, mix.a, 4, out); }, {"experts holds 0"}));
  EXPECT_TRUE(is_refused([&] { matmul_experts(mix.experts, mix.routing, mix.a, 5, out); },
                         {"routing.experts holds"}));
  EXPECT_TRUE(
      is_refused([&] { matmul_experts(mix.experts, mix.routing, mix.a, 4, span(out).subspan(1)); },
                 {"out holds"}));
  EXPECT_TRUE(is_refused([&] { matmul_experts(mix.experts, mix.routing, mix.a, 4, mix.a); },
                         {"overlaps a"}));
  QuantizedActivations quantized;
  quantized.assign(mix.a, 3, 32);
  EXPECT_TRUE(is_refused([&] { matmul_experts(mix.experts, mix.routing, quantized, 4, out); },
                         {"a has 3 rows"}));
  mix.routing.row_per_choice = true;
  EXPECT_TRUE(is_refused(call, {"a holds"}));
  mix.experts[2] = random_weights(Format::q4_0, 5, 32, mix.random);
  EXPECT_TRUE(is_refused(call, {"expert 2 is q4_0"}));
  EXPECT_TRUE(std::ranges::all_of(out, [](float value) { return std::isnan(value); }));
}

}  // namespace
}  // namespace qkern::test
