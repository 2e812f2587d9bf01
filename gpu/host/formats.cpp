#include <qkern/gpu/formats.hpp>

#include <algorithm>
#include <cmath>

#include <qkern/weights.hpp>

#include "host/arguments.hpp"
#include "host/matrix_cores.hpp"
#include "host/product.hpp"
#include "host/scratch.hpp"

namespace qkern::gpu {
namespace {

namespace cpu = qkern::detail;

kernels::FloatProduct checked_product(const ProductNames& names, const Weights& weights, Strided a,
                                      std::size_t m, DeviceSpan<float> out, const Output& output) {
  const Arguments check(names.function);
  const std::size_t rows = weights.rows();
  const std::size_t cols = weights.cols();
  const cpu::RowsAt inputs{a.values.data(), cols, a.stride != 0 ? a.stride : cols};
  const cpu::RowsAt outputs{out.data(), rows, output.stride != 0 ? output.stride : rows};
  const auto read = check.rows_of(names.input, addresses(a.values), m, cols, inputs.stride);
  const Extent written{names.output,
                       check.rows_of(names.output, addresses(out), m, rows, outputs.stride)};
  if (cpu::collide(outputs, inputs, m)) check.apart(written, {{names.input, read}});
  check.apart(written, {check.holds_or_is_empty("output.bias", output.bias, rows)});
  check.against(weights, names.scale, output.scale, written);
  return {.x = {a.values.data(), m, cols, inputs.stride},
          .scale = output.scale,
          .bias = data_or_null(output.bias),
          .y = {out.data(), m, rows, outputs.stride},
          .row_scales = weights.panels().scales,
          .accumulate = output.accumulate};
}

void multiply_as_int8(const Arguments& check, const kernels::FloatProduct& problem,
                      const Weights& weights, Launch launch) {
  // A GEMV has no use for matrix cores, so it need not wait for their self-check.
  launch.matrix_cores = launch.matrix_cores && problem.x.rows > kernels::kMaxGemvRows;
  const kernels::Cores cores = cores_for(launch);

  const std::size_t groups = cpu::divide_up(problem.x.cols, cpu::kGroupDepth);
  const std::size_t count = check.product("m * cols", problem.x.rows, groups);
  const Scratch scratch(
      check.product("m * cols", count, cpu::kGroupDepth + sizeof(kernels::GroupScale)), launch);
  const kernels::QuantizedRows x{
      .values = reinterpret_cast<std::int8_t*>(scratch.data()),
      .scales = reinterpret_cast<kernels::GroupScale*>(scratch.data() + count * cpu::kGroupDepth),
      .groups = groups};
  kernels::quantize_groups(problem.x, x, launch);
  kernels::run(problem, x, weights.format(), weights.panels(), cores,
               kernels::tile_width_for(problem), launch);
}

}  // namespace

std::size_t Weights::bytes_needed(Format format, std::size_t rows, std::size_t cols) {
  return qkern::Weights::bytes_needed(format, rows, cols);
}

Weights::Weights(const qkern::Weights& weights, WeightArena* arena)
    : format_(weights.format()),
      panels_(weights.packed().panels()),
      storage_(weights.memory_bytes(), arena) {
  // A slice's scales do not follow its panels on the host.
  const std::size_t panels = cpu::divide_up(panels_.rows, cpu::kPanelRows);
  const std::span<const std::byte> values(panels_.data, panels * panels_.stride);
  upload(values, storage_.bytes.subspan(0, values.size()));
  if (panels_.scales != nullptr) {
    const std::span<const float> scales(panels_.scales, panels * cpu::kPanelRows);
    const DeviceSpan<std::byte> place = storage_.bytes.subspan(values.size(), scales.size_bytes());
    upload(std::as_bytes(scales), place);
    for (const float scale : scales.first(panels_.rows)) {
      largest_row_scale_ = std::max(largest_row_scale_, std::abs(scale));
    }
    panels_.scales = reinterpret_cast<float*>(place.data());
  }
  panels_.data = storage_.bytes.data();
  panels_.pair_terms = nullptr;
}

void multiply(const ProductNames& names, const Weights& weights, Strided a, std::size_t m,
              DeviceSpan<float> out, const Output& output, Activations activations, Launch launch) {
  const Arguments check(names.function);
  check.activations("activations", activations);
  kernels::FloatProduct problem = checked_product(names, weights, a, m, out, output);
  if (m == 0 || weights.rows() == 0) return;
  const cpu::FormatInfo& info = cpu::checked_info(names.function, weights.format());
  problem.scale *= info.sum_scale;
  if (cpu::choose_activations(info, weights.cols(), activations) == Activations::int8) {
    multiply_as_int8(check, problem, weights, launch);
  } else {
    kernels::run(problem, weights.format(), weights.panels(), launch);
  }
}

void matmul(const Weights& weights, Strided a, std::size_t m, DeviceSpan<float> out, Output output,
            Activations activations, Launch launch) {
  multiply({.function = "gpu::matmul", .scale = "output.scale"}, weights, a, m, out, output,
           activations, launch);
}

}  // namespace qkern::gpu
