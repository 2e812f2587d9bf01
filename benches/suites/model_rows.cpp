#include "suites/model_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include <qkern/norm.hpp>
#include <qkern/qgemm.hpp>

#include "harness/free_memory.hpp"
#include "suites/last_built.hpp"
#include "suites/packed_weights.hpp"
#include "workloads/format_rows.hpp"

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

std::size_t copies_for(std::size_t weight_bytes, Cache cache) {
  return cache == Cache::hot ? 1 : cold_copies(weight_bytes);
}

Row product_row(const std::string& name, Variant variant, Work work, std::size_t weight_bytes,
                Multiplier multiplier, std::function<Workload()> prepare) {
  const std::size_t other_copies = copies_for(weight_bytes, variant.cache) - 1;
  const std::size_t footprint = work.bytes + other_copies * weight_bytes;
  // In a cold row only the weights must come from memory; the activations stay in a cache.
  const Work bound{work.operations, variant.cache == Cache::hot ? work.bytes : weight_bytes};
  return {.name = name,
          .work = work,
          .floor = roofline(bound, multiplier, variant.machine, footprint),
          .clock = variant.clock(),
          .held_bytes = footprint,
          .prepare = [variant, prepare = std::move(prepare)] {
            return_free_memory();
            Workload workload = prepare();
            variant.note_threads(last_product_path().threads, workload);
            return workload;
          }};
}

Workload exact_product(Shape shape, Variant variant) {
  const Options options = variant.options();
  Int8Operands on = Int8Operands::random(shape);
  Rotation weights(Int8Weights::from_i8(on.b, on.b_scales, shape.n, shape.k, options),
                   copies_for(Int8Weights::bytes_needed(shape.n, shape.k), variant.cache));
  qgemm_i8_simd(weights.next(), on.a, on.a_scale, shape.m, on.bias, on.out, options);
  on.check();
  on.b = Buffer<std::int8_t>();  // Only the check needed the unpacked weights.
  auto step = [options, weights = std::move(weights), on = std::move(on)]() mutable {
    qgemm_i8_simd(weights.next(), on.a, on.a_scale, on.shape.m, on.bias, on.out, options);
  };
  return {.loop = repeat(std::move(step)), .error = 0};
}

Row exact_product_row(const std::string& name, Shape shape, Variant variant) {
  return product_row(name, variant, int8_product_work(shape),
                     Int8Weights::bytes_needed(shape.n, shape.k), Multiplier::int8,
                     [=] { return exact_product(shape, variant); });
}

template <class Weights>
Workload float_product(const Weights& original, std::size_t m, std::size_t copies,
                       Options options) {
  Rotation weights(original, copies);
  Buffer<float> a = random_normal(m * original.cols(), 2);
  Buffer<float> out(m * original.rows());
  multiply(weights.next(), a, out, options);
  require(last_product_path().activations == options.activations,
          "the activations in the row's name");
  const double error = check_product(original, a, out, options.activations);
  auto step = [options, weights = std::move(weights), a = std::move(a),
               out = std::move(out)]() mutable { multiply(weights.next(), a, out, options); };
  return {.loop = repeat(std::move(step)), .error = error};
}

template <class Weights, Activations kActivations>
Row class_product_row(const std::string& name, Shape shape, Variant variant) {
  const std::size_t bytes = Weights::bytes_needed(shape.n, shape.k);
  const Options options = variant.options(kActivations);
  const auto prepare = [=] {
    const auto original =
        last_built(fmt::format("{}x{} {}", shape.n, shape.k, isa_name(options.isa)), [=] {
          return verified_weights<Weights>(random_normal(shape.n * shape.k, 1), shape.n, shape.k,
                                           options);
        });
    return float_product(*original, shape.m, copies_for(bytes, variant.cache), options);
  };
  return product_row(name, variant, product_work<Weights>(shape), bytes,
                     multiplier_of<Weights>(kActivations), prepare);
}

Weights random_weights(Format format, std::size_t rows, std::size_t cols, Options options) {
  const Buffer<std::byte> bytes = random_bytes(format, rows, cols);
  Weights weights = Weights::from_bytes(format, bytes, rows, cols, options);
  check_against_bytes(weights, bytes);
  return weights;
}

Row format_product_row(Format format, Activations activations, const std::string& name, Shape shape,
                       Variant variant) {
  const std::size_t bytes = Weights::bytes_needed(format, shape.n, shape.k);
  const Options options = variant.options(activations);
  const auto prepare = [=] {
    const auto original = last_built(
        fmt::format("{} {}x{} {}", format_name(format), shape.n, shape.k, isa_name(options.isa)),
        [=] { return random_weights(format, shape.n, shape.k, options); });
    return float_product(*original, shape.m, copies_for(bytes, variant.cache), options);
  };
  return product_row(name, variant, matmul_work(format, shape), bytes,
                     matmul_multiplier(format, activations), prepare);
}

std::vector<ProductKernel> list_product_kernels() {
  std::vector<ProductKernel> kernels{
      {"qgemm_i8", 1, exact_product_row},
      {"int8_f32", 1, class_product_row<Int8Weights, Activations::f32>},
      {"int8_a8", 1, class_product_row<Int8Weights, Activations::int8>},
      {"int4_f32", 1, class_product_row<Int4Weights, Activations::f32>},
      {"int4_a8", 1, class_product_row<Int4Weights, Activations::int8>},
      {"q4_0_f32", 32, class_product_row<BlockInt4Weights, Activations::f32>},
      {"q4_0_a8", 32, class_product_row<BlockInt4Weights, Activations::int8>}};
  for (const Format format : all_formats) {
    for (const Activations activations : activations_for(format)) {
      const std::string name = kernel_name(format, activations);
      if (std::ranges::count(kernels, name, &ProductKernel::name) != 0) continue;
      kernels.push_back(
          {name, block_depth(format), std::bind_front(format_product_row, format, activations)});
    }
    if (const auto coarse = coarse_activations_for(format, 0, Isa::reference)) {
      kernels.push_back({kernel_name(format, *coarse), block_depth(format),
                         std::bind_front(format_product_row, format, *coarse),
                         [format](std::size_t k, Isa isa) {
                           return coarse_activations_for(format, k, isa).has_value();
                         }});
    }
  }
  return kernels;
}

void normalize_rows(NormOperands& on, Options options) {
  if (on.beta.empty()) {
    rms_norm_rows(on.x, on.gamma, kNormEps, on.out, options);
  } else {
    layer_norm_rows(on.x, on.gamma, on.beta, kNormEps, on.out, options);
  }
}

}  // namespace

// Some formats are slow to quantize, so a few rows repeat. Their count is prime, and no tile's.
Buffer<std::byte> random_bytes(Format format, std::size_t rows, std::size_t cols) {
  const std::size_t distinct = std::min<std::size_t>(rows, 127);
  Buffer<std::byte> bytes(file_bytes(format, rows, cols));
  Weights::from_f32(format, random_normal(distinct * cols, 1), distinct, cols, {.threads = 1})
      .to_bytes(bytes);
  const std::size_t period = file_bytes(format, distinct, cols);
  for (std::size_t start = period; start < bytes.size(); start += period) {
    std::copy_n(bytes.data(), std::min(period, bytes.size() - start), &bytes[start]);
  }
  return bytes;
}

std::span<const ProductKernel> product_kernels() {
  static const std::vector<ProductKernel> kernels = list_product_kernels();
  return kernels;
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
