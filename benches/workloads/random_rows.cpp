#include "workloads/random_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include <qkern/qgemm.hpp>

#include "workloads/last_built.hpp"
#include "workloads/matrix.hpp"

namespace qkern::bench {
namespace {

Workload exact_product(Shape shape, Mode mode, std::size_t copies, Options options) {
  const auto on = std::make_shared<Int8Operands>(Int8Operands::random(shape));
  auto matrices = Rotation<Int8Weights>::of_copies(
      copies, Int8Weights::from_i8(on->b, on->b_scales, shape.n, shape.k, options));
  const auto multiply = [on, options](const Int8Weights& weights) {
    qgemm_i8_simd(weights, on->a, on->a_scale, on->shape.m, on->bias, on->out, options);
  };
  multiply(matrices.current());
  on->check();
  on->b = Buffer<std::int8_t>();  // Only the check needed the unpacked weights.
  return noting_threads(
      {.loop = rotating_loop(std::move(matrices), mode.cache, multiply), .error = 0}, mode);
}

Workload float_product(Format format, Shape shape, Mode mode, std::size_t copies, Options options) {
  const auto original = last_built(
      fmt::format("{} {}x{} {}", format_name(format), shape.n, shape.k, isa_name(options.isa)),
      [=] { return random_weights(format, shape.n, shape.k, options); });
  Workload workload = matmul_workload(Rotation<Weights>::of_copies(copies, *original),
                                      std::make_shared<Operands<Cpu>>(shape), shape.m, {options},
                                      mode.is_cold() ? Cache::cold : Cache::hot, kPool);
  require(last_product_path().activations == options.activations,
          "the activations in the row's name");
  return workload;
}

std::vector<ProductKernel> list_product_kernels() {
  std::vector<ProductKernel> kernels{{"qgemm_i8", Format::row_int8, std::nullopt},
                                     {"int8_f32", Format::row_int8, Activations::f32},
                                     {"int8_a8", Format::row_int8, Activations::int8},
                                     {"int4_f32", Format::row_int4, Activations::f32},
                                     {"int4_a8", Format::row_int4, Activations::int8}};
  for (const Format format : all_formats) {
    for (const Activations activations : all_activations) {
      const ProductKernel kernel{kernel_name(format, activations), format, activations};
      if (kernel.exists(0, Isa::reference)) kernels.push_back(kernel);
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

bool ProductKernel::exists(std::size_t k, Isa isa) const {
  return !activations ||
         activations_used(format, k, {.activations = *activations, .isa = isa}) == activations;
}

Row ProductKernel::row(const RowName& row, Isa isa) const {
  constexpr std::size_t kMostCopies = std::size_t{1} << 16;
  const Shape shape = row.shape;
  const Mode mode{row.mode.is_threaded() ? row.mode.threads : 1, row.mode.cache};
  const Options options{
      .threads = mode.threads, .activations = activations.value_or(Activations::f32), .isa = isa};
  Cost cost = matmul_cost(format, options.activations, shape);
  if (!activations) cost = {int8_product_work(shape), cost.weight_bytes, Multiplier::int8};
  const std::size_t copies =
      mode.is_cold() ? std::min(cold_copies(cost.weight_bytes), kMostCopies) : 1;
  Row result = product_row(row.text(), mode, cost, isa, [=, this] {
    return activations ? float_product(format, shape, mode, copies, options)
                       : exact_product(shape, mode, copies, options);
  });
  result.held_bytes = cost.work.bytes + (copies - 1) * cost.weight_bytes;
  return result;
}

std::span<const ProductKernel> product_kernels() {
  static const std::vector<ProductKernel> kernels = list_product_kernels();
  return kernels;
}

Row norm_rows_row(const std::string& name, Norm norm, std::size_t rows, std::size_t width,
                  Machine machine) {
  const Options options{.threads = machine.threads, .isa = machine.isa};
  Row row = product_row(name, {machine.threads}, {norm_work(norm, rows, width)}, machine.isa, [=] {
    NormOperands on = NormOperands::random(norm, rows, width);
    normalize_rows(on, options);
    const double error = on.check();
    auto step = [options, on = std::move(on)]() mutable { normalize_rows(on, options); };
    return Workload{.loop = repeat(std::move(step)), .error = error};
  });
  row.work.operations = rows * width;  // Its rate counts values.
  return row;
}

}  // namespace qkern::bench
