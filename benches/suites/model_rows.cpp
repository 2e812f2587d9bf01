#include "suites/model_rows.hpp"

#include <fmt/core.h>

#include <array>
#include <memory>
#include <utility>
#include <vector>

#include <qkern/norm.hpp>
#include <qkern/qgemm.hpp>

#include "suites/last_built.hpp"
#include "suites/packed_weights.hpp"

namespace qkern::bench {
namespace {

// Hands out its copies of the weights in turn.
template <class Weights>
class Rotation {
 public:
  Rotation(const Weights& weights, std::size_t copies) : copies_(copies, weights) {}

  const Weights& next() {
    const Weights& weights = copies_[turn_];
    if (++turn_ == copies_.size()) turn_ = 0;
    return weights;
  }

 private:
  std::vector<Weights> copies_;
  std::size_t turn_ = 0;
};

template <class Weights>
std::size_t copies_for(Shape shape, Cache cache) {
  return cache == Cache::hot ? 1 : cold_copies(Weights::bytes_needed(shape.n, shape.k));
}

template <class Weights>
Row product_row(const std::string& name, Shape shape, Variant variant, Work work,
                Multiplier multiplier) {
  const std::size_t other_copies = copies_for<Weights>(shape, variant.cache) - 1;
  const std::size_t weight_bytes = Weights::bytes_needed(shape.n, shape.k);
  const std::size_t footprint = work.bytes + other_copies * weight_bytes;
  // In a cold row only the weights must come from memory; the activations stay in a cache.
  const Work bound{work.operations, variant.cache == Cache::hot ? work.bytes : weight_bytes};
  return {.name = name,
          .work = work,
          .floor = roofline(bound, multiplier, variant.machine, footprint),
          .clock = variant.clock(),
          .held_bytes = footprint};
}

Workload exact_product(Shape shape, Variant variant) {
  const Options options = variant.options();
  Int8Operands on = Int8Operands::random(shape);
  Rotation weights(Int8Weights::from_i8(on.b, on.b_scales, shape.n, shape.k, options),
                   copies_for<Int8Weights>(shape, variant.cache));
  qgemm_i8_simd(weights.next(), on.a, on.a_scale, shape.m, on.bias, on.out, options);
  on.check();
  on.b = Buffer<std::int8_t>();  // Only the check needed the unpacked weights.
  auto step = [options, weights = std::move(weights), on = std::move(on)]() mutable {
    qgemm_i8_simd(weights.next(), on.a, on.a_scale, on.shape.m, on.bias, on.out, options);
  };
  return {.loop = repeat(std::move(step)), .error = 0};
}

Row exact_product_row(const std::string& name, Shape shape, Variant variant) {
  Row row =
      product_row<Int8Weights>(name, shape, variant, int8_product_work(shape), Multiplier::int8);
  row.prepare = [=] { return exact_product(shape, variant); };
  return row;
}

template <class Weights>
Workload float_product(Shape shape, Variant variant, Options options) {
  const auto original =
      last_built(fmt::format("{}x{} {}", shape.n, shape.k, isa_name(options.isa)), [=] {
        return verified_weights<Weights>(random_normal(shape.n * shape.k, 1), shape.n, shape.k,
                                         options);
      });
  Rotation weights(*original, copies_for<Weights>(shape, variant.cache));
  Buffer<float> a = random_normal(shape.m * shape.k, 2);
  Buffer<float> out(shape.m * shape.n);
  multiply(weights.next(), a, out, options);
  const double error = check_product(*original, a, out, options.activations);
  auto step = [options, weights = std::move(weights), a = std::move(a),
               out = std::move(out)]() mutable { multiply(weights.next(), a, out, options); };
  return {.loop = repeat(std::move(step)), .error = error};
}

template <class Weights, Activations kActivations>
Row float_product_row(const std::string& name, Shape shape, Variant variant) {
  Row row = product_row<Weights>(name, shape, variant, product_work<Weights>(shape),
                                 multiplier_of<Weights>(kActivations));
  row.prepare = [=] {
    return float_product<Weights>(shape, variant, variant.options(kActivations));
  };
  return row;
}

constexpr std::array<ProductKernel, 7> kProductKernels{{
    {"qgemm_i8", 1, exact_product_row},
    {"int8_f32", 1, float_product_row<Int8Weights, Activations::f32>},
    {"int8_a8", 1, float_product_row<Int8Weights, Activations::int8>},
    {"int4_f32", 1, float_product_row<Int4Weights, Activations::f32>},
    {"int4_a8", 1, float_product_row<Int4Weights, Activations::int8>},
    {"q4_0_f32", 32, float_product_row<BlockInt4Weights, Activations::f32>},
    {"q4_0_a8", 32, float_product_row<BlockInt4Weights, Activations::int8>},
}};

void normalize_rows(NormOperands& on, Options options) {
  if (on.beta.empty()) {
    rms_norm_rows(on.x, on.gamma, kNormEps, on.out, options);
  } else {
    layer_norm_rows(on.x, on.gamma, on.beta, kNormEps, on.out, options);
  }
}

}  // namespace

std::string Variant::name() const {
  return std::string(machine.threads == Threads::one ? "1t" : "mt") +
         (cache == Cache::hot ? "_hot" : "_cold");
}

Options Variant::options(Activations activations) const {
  return {.threads = machine.threads == Threads::one ? 1 : 0,
          .activations = activations,
          .isa = machine.isa};
}

Clock Variant::clock() const {
  return machine.threads == Threads::one ? Clock::cpu : Clock::wall;
}

std::span<const ProductKernel> product_kernels() {
  return kProductKernels;
}

Row norm_rows_row(const std::string& name, Norm norm, std::size_t rows, std::size_t width,
                  Variant variant) {
  const Work work = norm_work(norm, rows, width);
  return {.name = name,
          .work = {.operations = rows * width, .bytes = work.bytes},
          .floor = roofline(work, Multiplier::f32, variant.machine),
          .clock = variant.clock(),
          .prepare = [=, options = variant.options()] {
            NormOperands on = NormOperands::random(norm, rows, width);
            normalize_rows(on, options);
            const double error = on.check();
            auto step = [options, on = std::move(on)]() mutable { normalize_rows(on, options); };
            return Workload{.loop = repeat(std::move(step)), .error = error};
          }};
}

}  // namespace qkern::bench
