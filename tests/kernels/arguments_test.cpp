// Bad arguments: each is refused with a message that names it, before anything is written.
#include <algorithm>
#include <functional>

#include "kernels/suite.hpp"

namespace qkern::test {
namespace {

using Words = std::initializer_list<std::string_view>;

constexpr size_t kHuge = size_t{1} << 32;  // its square wraps to 0

template <typename To, typename From>
span<To> reinterpreted(std::vector<From>& storage) {
  return {reinterpret_cast<To*>(storage.data()), storage.size() * sizeof(From) / sizeof(To)};
}

// Valid arguments for a 3x5x64 problem, of which a test spoils one. The spans lie in the middle of
// larger arrays, so that they can be moved over one another.
class Arguments {
 public:
  explicit Arguments(Options base) : options(base) {}

  template <typename T>
  span<T> storage(size_t index, size_t count) {
    return reinterpreted<T>(words_).subspan((2 * index + 1) * kSlot / sizeof(T), count);
  }

  // A span of `count` values whose first is the last of `other`.
  template <typename T, typename Other>
  static span<T> overlapping(span<Other> other, size_t count) {
    return {reinterpret_cast<T*>(other.data() + other.size()) - 1, count};
  }

  testing::AssertionResult refused_by(const std::function<void(Arguments&)>& call,
                                      std::string_view function, Words words) {
    const std::vector<float> before = words_;
    auto result = is_refused([&] { call(*this); }, {function});
    if (result) result = is_refused([&] { call(*this); }, words);
    if (result) result = same_bits(words_, before);
    return result << " (" << function << ")";
  }

 private:
  static constexpr size_t kSlot = 2048;
  std::vector<float> words_ = std::vector<float>(20 * kSlot / sizeof(float), 1.0f);

 public:
  Options options;
  size_t m = 3, n = 5, k = 64;
  float scale = 1.0f;  // a_scale, x_scale, scale or eps
  span<int8_t> a = storage<int8_t>(0, 192), b = storage<int8_t>(1, 320);
  span<float> b_scales = storage<float>(2, 5);
  span<int32_t> bias = storage<int32_t>(3, 5), out_i32 = storage<int32_t>(4, 15);
  span<float> x = storage<float>(5, 192), out = storage<float>(4, 192);
  span<float> gamma = storage<float>(6, 64), beta = storage<float>(7, 64);
  span<uint8_t> packed = storage<uint8_t>(8, 96);
};

// Checks the refusals of one function, after checking that it accepts the unspoiled arguments.
class Refusals {
 public:
  using Step = std::function<void(Arguments&)>;

  Refusals(std::string_view function, Options options, Step call)
      : function_(function), options_(options), call_(std::move(call)) {
    Arguments valid(options_);
    EXPECT_NO_THROW(call_(valid)) << function_;
  }

  void of(const Step& spoil, Words words) const {
    Arguments arguments(options_);
    spoil(arguments);
    EXPECT_TRUE(arguments.refused_by(call_, function_, words));
  }

  void of_non_finite_scale(std::string_view name) const {
    for (const float bad : kNonFinite) of([=](Arguments& v) { v.scale = bad; }, {name, "finite"});
  }

  void of_bad_options() const {
    of([](Arguments& v) { v.options.threads = -3; }, {"threads", "-3"});
    for (const Isa isa : all_isas) {
      if (library::isa_supported(isa)) continue;
      of([=](Arguments& v) { v.options.isa = isa; }, {isa_name(isa)});
    }
  }

 private:
  std::string_view function_;
  Options options_;
  Step call_;
};

template <typename T>
void shorten(span<T>& values) {
  values = values.first(values.size() - 1);
}

void expect_refusals_of_activations(const Refusals& refuses) {
  refuses.of([](Arguments& v) { shorten(v.a); }, {" a ", "192", "191"});
  refuses.of([](Arguments& v) { shorten(v.bias); }, {"bias", "5", "4"});
  refuses.of([](Arguments& v) { shorten(v.out_i32); }, {"out", "15", "14"});
  refuses.of([](Arguments& v) { v.m = SIZE_MAX / 64 + 2; }, {"overflow"});
  refuses.of([](Arguments& v) { v.out_i32 = v.overlapping<int32_t>(v.a, 15); }, {"out", "overlap"});
  refuses.of([](Arguments& v) { v.a = v.overlapping<int8_t>(v.out_i32, 192); }, {"out", "overlap"});
  refuses.of([](Arguments& v) { v.bias = v.out_i32.first(5); }, {"bias", "overlap"});
  refuses.of_non_finite_scale("a_scale");
  refuses.of([](Arguments& v) { v.scale = v.b_scales[4] = 1e30f; }, {"a_scale", "finite"});
}

void expect_refusals_of_weights(const Refusals& refuses) {
  refuses.of([](Arguments& v) { shorten(v.b); }, {" b ", "320", "319"});
  refuses.of([](Arguments& v) { shorten(v.b_scales); }, {"b_scales", "5", "4"});
  refuses.of([](Arguments& v) { v.m = 0, v.n = v.k = kHuge; }, {"overflow"});
  for (const float bad : kNonFinite) {
    refuses.of([=](Arguments& v) { v.b_scales[3] = bad; }, {"b_scales", "3", "finite"});
  }
}

void expect_refusals_of_nine_arguments(const Refusals& refuses) {
  expect_refusals_of_activations(refuses);
  expect_refusals_of_weights(refuses);
  refuses.of([](Arguments& v) { v.out_i32 = v.overlapping<int32_t>(v.b, 15); }, {"overlap"});
  refuses.of([](Arguments& v) { v.out_i32 = v.overlapping<int32_t>(v.b_scales, 15); },
             {"b_scales", "overlap"});
}

TEST(PlainQgemm, RefusesBadArguments) {
  expect_refusals_of_nine_arguments(Refusals("qgemm_i8", {}, [](Arguments& v) {
    library::qgemm_i8(v.m, v.n, v.k, v.a, v.scale, v.b, v.b_scales, v.bias, v.out_i32);
  }));
}

TEST_P(Tier, QgemmRefusesBadArguments) {
  const Refusals unpacked("qgemm_i8_simd", options(), [](Arguments& v) {
    library::qgemm_i8_simd(v.m, v.n, v.k, v.a, v.scale, v.b, v.b_scales, v.bias, v.out_i32,
                           v.options);
  });
  expect_refusals_of_nine_arguments(unpacked);
  unpacked.of_bad_options();

  const Refusals packed("qgemm_i8_simd", options(), [](Arguments& v) {
    AnyWeights::from_i8(v.b, v.b_scales, v.n, v.k, options())
        .qgemm(v.a, v.scale, v.m, v.bias, v.out_i32, v.options);
  });
  expect_refusals_of_activations(packed);
  packed.of_bad_options();
}

TEST_P(Tier, ProductsRefuseBadArguments) {
  for (const Product product : kProducts) {
    SCOPED_TRACE(product);
    const AnyWeights weights =
        AnyWeights::from_f32(product.format, std::vector(320, 1.0f), 5, 64, options());
    const bool int8 = product.format == WeightClass::int8;
    const Refusals gemm(int8 ? "int8_gemm" : "int4_gemm", product.options(isa()),
                        [&](Arguments& v) { weights.gemm(v.x, v.scale, v.m, v.out, v.options); });
    gemm.of([](Arguments& v) { shorten(v.x); }, {" a ", "192", "191"});
    gemm.of([](Arguments& v) { v.out = v.out.first(14); }, {"out", "15", "14"});
    gemm.of([](Arguments& v) { v.m = SIZE_MAX / 64 + 2; }, {"overflow"});
    gemm.of([](Arguments& v) { v.out = v.overlapping<float>(v.x, 15); }, {"out", "overlap"});
    gemm.of_non_finite_scale("a_scale");
    gemm.of_bad_options();
    if (int8) continue;

    const Refusals gemv("int4_gemv", product.options(isa()),
                        [&](Arguments& v) { weights.gemv(v.x, v.scale, v.out, v.options); });
    gemv.of([](Arguments& v) { v.x = v.x.first(63); }, {" x ", "64", "63"});
    gemv.of([](Arguments& v) { v.out = v.out.first(4); }, {" y ", "5", "4"});
    gemv.of([](Arguments& v) { v.out = v.x; }, {"overlap"});
    gemv.of_non_finite_scale("x_scale");
    gemv.of_bad_options();
  }
}

TEST_P(Tier, QuantizersRefuseBadArguments) {
  const Refusals quantize("quantize_f32_to_int4", options(), [](Arguments& v) {
    library::quantize_f32_to_int4(v.x.first(191), v.packed, v.options);
  });
  quantize.of([](Arguments& v) { shorten(v.packed); }, {"packed", "96", "95"});
  quantize.of([](Arguments& v) { v.packed = v.overlapping<uint8_t>(v.x.first(191), 96); },
              {"packed", "overlap"});
  for (size_t position = 0; position < 191; ++position) {
    quantize.of([=](Arguments& v) { v.x[position] = kNonFinite[position % 3]; },
                {"values", std::to_string(position), "finite"});
  }
  quantize.of_bad_options();

  const Refusals dequantize("dequantize_int4_to_f32", options(), [](Arguments& v) {
    library::dequantize_int4_to_f32(v.packed, v.scale, v.m * v.k - 1, v.out, v.options);
  });
  dequantize.of([](Arguments& v) { shorten(v.packed); }, {"packed", "96", "95"});
  dequantize.of([](Arguments& v) { v.out = v.out.first(190); }, {"out", "191", "190"});
  dequantize.of([](Arguments& v) { v.m = 0; }, {});  // a count of SIZE_MAX
  dequantize.of([](Arguments& v) { v.out = v.overlapping<float>(v.packed, 192); }, {"overlap"});
  dequantize.of_non_finite_scale("scale");
  dequantize.of_bad_options();
}

TEST_P(Tier, WeightFactoriesRefuseBadArguments) {
  for (const WeightClass format : kWeightClasses) {
    SCOPED_TRACE(format);
    const Refusals from_f32("from_f32", options(), [=](Arguments& v) {
      AnyWeights::from_f32(format, v.x, v.m, v.k, v.options);
    });
    from_f32.of([](Arguments& v) { shorten(v.x); }, {" w ", "192", "191"});
    from_f32.of([](Arguments& v) { v.m = v.k = kHuge; }, {"overflow"});
    for (const float bad : kNonFinite) {
      from_f32.of([=](Arguments& v) { v.x[2 * 64 + 37] = bad; }, {"165", "finite"});
    }
    from_f32.of_bad_options();
    EXPECT_TRUE(
        is_refused([=] { AnyWeights::bytes_needed(format, SIZE_MAX - 1, 64); }, {"overflow"}));
    if (format != WeightClass::block_int4) continue;
    from_f32.of([](Arguments& v) { v.k = 48; }, {"cols", "32", "48"});
    from_f32.of([](Arguments& v) { v.x[100] = 8 * 65520.0f; }, {"f16"});
  }

  const Refusals from_i8("from_i8", options(), [](Arguments& v) {
    AnyWeights::from_i8(v.b, v.b_scales, v.n, v.k, v.options);
  });
  expect_refusals_of_weights(from_i8);
  from_i8.of_bad_options();

  const Refusals from_q4_0("from_q4_0", options(), [](Arguments& v) {
    AnyWeights::from_q4_0(std::as_bytes(v.packed), v.n, v.k / 2, v.options);
  });
  from_q4_0.of([](Arguments& v) { v.packed = v.packed.first(89); }, {"90", "89"});
  from_q4_0.of([](Arguments& v) { v.k = 62; }, {"cols", "32", "31"});
  from_q4_0.of([](Arguments& v) { v.n = v.k = 2 * kHuge; }, {"overflow"});
  for (const int high_byte : {0x7c, 0xfc, 0x7e}) {
    from_q4_0.of([=](Arguments& v) { v.packed[4 * 18 + 1] = static_cast<uint8_t>(high_byte); },
                 {"finite"});
  }
  from_q4_0.of_bad_options();
}

TEST_P(Tier, WeightAccessorsRefuseBadArguments) {
  for (const WeightClass format : kWeightClasses) {
    SCOPED_TRACE(format);
    const AnyWeights weights =
        AnyWeights::from_f32(format, std::vector(320, 1.0f), 5, 64, options());
    const auto beyond_the_rows = [](Arguments& v) { v.m = 5; };
    const Refusals dequantize_row("dequantize_row", {},
                                  [&](Arguments& v) { weights.dequantize_row(v.m, v.out); });
    dequantize_row.of(beyond_the_rows, {"row", "5"});
    dequantize_row.of([](Arguments& v) { v.out = v.out.first(63); }, {"out", "64", "63"});

    if (format == WeightClass::block_int4) {
      Refusals("to_q4_0", {}, [&](Arguments& v) {
        weights.to_q4_0(std::as_writable_bytes(v.a));
      }).of([](Arguments& v) { v.a = v.a.first(179); }, {"180", "179"});
      continue;
    }
    Refusals("row_scale", {}, [&](Arguments& v) {
      weights.row_scale(v.m);
    }).of(beyond_the_rows, {"row", "5"});
    const Refusals copy_row("copy_row", {}, [&](Arguments& v) {
      format == WeightClass::int4 ? weights.copy_row(v.m, v.packed) : weights.copy_row(v.m, v.a);
    });
    copy_row.of(beyond_the_rows, {"row", "5"});
    copy_row.of([](Arguments& v) { v.packed = v.packed.first(31), v.a = v.a.first(31); }, {"31"});
  }
}

void expect_refusals_of_a_norm(const Refusals& refuses, bool has_beta) {
  refuses.of([](Arguments& v) { shorten(v.gamma), shorten(v.beta); }, {"63"});
  refuses.of([](Arguments& v) { v.gamma = v.beta = {}; }, {"0"});
  refuses.of([](Arguments& v) { v.out = v.out.first(63); }, {"out", "63"});
  refuses.of([](Arguments& v) { v.out = v.storage<float>(4, 321); }, {"out"});
  refuses.of([](Arguments& v) { v.out = {v.x.data() + 1, 192}; }, {"out", "overlap"});
  refuses.of([](Arguments& v) { v.out = {v.x.data() - 1, 192}; }, {"out", "overlap"});
  refuses.of([](Arguments& v) { v.gamma = v.out.first(64); }, {"gamma", "overlap"});
  refuses.of([](Arguments& v) { v.scale = -0.5f; }, {"eps", "-0.5"});
  refuses.of_non_finite_scale("eps");
  refuses.of_bad_options();
  if (!has_beta) return;
  refuses.of([](Arguments& v) { shorten(v.beta); }, {"beta", "64", "63"});
  refuses.of([](Arguments& v) { v.beta = v.storage<float>(7, 65); }, {"beta", "64", "65"});
  refuses.of([](Arguments& v) { v.beta = v.out.first(64); }, {"beta", "overlap"});
}

TEST_P(Tier, NormsRefuseBadArguments) {
  // Cuts three rows down to one, and leaves a spoiled length spoiled.
  const auto row = [](span<float> rows) { return rows.size() == 192 ? rows.first(64) : rows; };
  const Refusals layer("layer_norm", options(), [&](Arguments& v) {
    library::layer_norm(row(v.x), v.gamma, v.beta, v.scale, row(v.out), v.options);
  });
  const Refusals rms("rms_norm", options(), [&](Arguments& v) {
    library::rms_norm(row(v.x), v.gamma, v.scale, row(v.out), v.options);
  });
  const Refusals layer_rows("layer_norm_rows", options(), [](Arguments& v) {
    library::layer_norm_rows(v.x, v.gamma, v.beta, v.scale, v.out, v.options);
  });
  const Refusals rms_rows("rms_norm_rows", options(), [](Arguments& v) {
    library::rms_norm_rows(v.x, v.gamma, v.scale, v.out, v.options);
  });
  for (const Refusals* norm : {&layer, &layer_rows}) expect_refusals_of_a_norm(*norm, true);
  for (const Refusals* norm : {&rms, &rms_rows}) expect_refusals_of_a_norm(*norm, false);
  for (const Refusals* norm : {&layer, &rms}) {
    norm->of([](Arguments& v) { v.x = v.x.first(128), v.out = v.out.first(128); }, {"64", "128"});
  }
}

TEST_P(Tier, SpansThatOnlyTouchDoNotOverlap) {
  std::vector<float> memory(64 + 64 + 64, 2.0f);
  const span<float> all(memory);
  library::rms_norm(all.first(64), all.last(64), 0.0f, all.subspan(64, 64), options());
  EXPECT_NEAR(memory[64], 2.0f, 1e-5);
}

}  // namespace
}  // namespace qkern::test
