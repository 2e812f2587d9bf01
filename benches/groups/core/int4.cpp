// The core groups that time int4 packing, quantizing and products with f32 activations.
#include <fmt/format.h>

#include <qkern/int4.hpp>

#include "harness/group.hpp"
#include "workloads/product_row.hpp"

namespace qkern::bench {
namespace {

void check_every_nibble_pair() {
  for (std::int8_t first = -8; first <= 7; ++first) {
    for (std::int8_t second = -8; second <= 7; ++second) {
      const auto byte = static_cast<std::uint8_t>((first & 0xF) << 4 | (second & 0xF));
      require(pack_int4(first, second) == byte && unpack_int4(byte) == std::pair(first, second),
              fmt::format("{} and {} to pack to {:#04x} and back", first, second, byte));
    }
  }
}

Workload pack_single() {
  check_every_nibble_pair();
  auto step = [first = std::int8_t{5}, second = std::int8_t{-3}] {
    return pack_int4(first, second);
  };
  return {.loop = repeat(step), .error = 0};
}

Workload unpack_single() {
  check_every_nibble_pair();
  auto step = [packed = pack_int4(5, -3)] { return unpack_int4(packed); };
  return {.loop = repeat(step), .error = 0};
}

Workload dequantize(std::size_t count) {
  Buffer<std::uint8_t> packed(count / 2);
  Buffer<float> out(count);
  Buffer<float> expected(count);
  float scale = 0;
  for (const Buffer<float>& values : {random_normal(count, 1), line(count)}) {
    scale = quantize_f32_to_int4(values, packed);
    dequantize_int4_to_f32(packed, scale, count, out);
    dequantize_int4_to_f32(packed, scale, count, expected, {.isa = Isa::reference});
    require_equal(out, expected, "out");
  }
  return {.loop = repeat(
              [=]() mutable { dequantize_int4_to_f32(packed, scale, count, out, kOneThread); }),
          .error = 0};
}

void add_packing_rows(Registry& registry) {
  registry.add(
      {.name = "int4_pack_unpack/pack_single", .work = {.operations = 2}, .prepare = pack_single});
  registry.add({.name = "int4_pack_unpack/unpack_single",
                .work = {.operations = 2},
                .prepare = unpack_single});
  for (const std::size_t count : {256U, 1024U, 4096U}) {
    registry.add(quantize_row(fmt::format("int4_pack_unpack/quantize/{}", count), count,
                              [](std::span<const float> values, std::span<std::uint8_t> packed) {
                                return quantize_f32_to_int4(values, packed, kOneThread);
                              }));
    registry.add({.name = fmt::format("int4_pack_unpack/dequantize/{}", count),
                  .work = {.operations = count},
                  .prepare = [count] { return dequantize(count); }});
  }
}

// Requires a sample of the rows to be what the reference tier makes of `values`.
Int4Weights verified_weights(std::span<const float> values, std::size_t rows, std::size_t cols) {
  Int4Weights weights = Int4Weights::from_f32(values, rows, cols, kOneThread);
  Buffer<float> actual(cols);
  Buffer<float> expected(cols);
  for (const std::size_t row : sample_indices(rows, 64, 1)) {
    weights.dequantize_row(row, actual);
    Int4Weights::from_f32(values.subspan(row * cols, cols), 1, cols,
                          {.threads = 1, .isa = Isa::reference})
        .dequantize_row(0, expected);
    require_equal(actual, expected, "weight row " + std::to_string(row));
  }
  return weights;
}

void multiply(const Int4Weights& weights, std::span<const float> a, std::span<float> out) {
  const std::size_t m = a.size() / weights.cols();
  if (m == 1) return int4_gemv(weights, a, 1, out, kOneThread);
  int4_gemm(weights, a, 1, m, out, kOneThread);
}

Workload from_f32(std::size_t size) {
  for (const Buffer<float>& values : {random_normal(size * size, 1), saw(size * size)}) {
    verified_weights(values, size, size);
  }
  auto step = [size, values = saw(size * size)] {
    Int4Weights weights = Int4Weights::from_f32(values, size, size, kOneThread);
    benchmark::DoNotOptimize(&weights);
  };
  return {.loop = repeat(std::move(step)), .error = 0};
}

void add_weights_rows(Registry& registry) {
  for (const std::size_t size : {256U, 512U, 768U}) {
    registry.add({.name = fmt::format("int4_weights/from_f32/{0}x{0}", size),
                  .work = {.bytes = size * size * sizeof(float)},
                  .prepare = [size] { return from_f32(size); }});
  }
}

Workload int4_product(Shape shape) {
  const auto [m, n, k] = shape;
  Buffer<float> out(m * n);
  const auto check = [&](const Int4Weights& weights, std::span<const float> a) {
    multiply(weights, a, out);
    return check_product(weights, a, shape.m, out, kOneThread);
  };
  const double random_error =
      check(verified_weights(random_normal(n * k, 1), n, k), random_normal(m * k, 2));
  Int4Weights weights = verified_weights(saw(n * k), n, k);
  Buffer<float> a = unit(m * k);
  const double error = std::max(random_error, check(weights, a));
  return {.loop = repeat([weights = std::move(weights), a = std::move(a), out]() mutable {
            multiply(weights, a, out);
          }),
          .error = error};
}

Row int4_product_row(const std::string& name, Shape shape) {
  return {.name = name,
          .work = {.operations = shape.operations()},
          .floor = floor_of(matmul_cost(Format::row_int4, Activations::f32, shape), {}),
          .prepare = [shape] { return int4_product(shape); }};
}

void add_gemv_rows(Registry& registry) {
  for (const std::size_t size : {256U, 512U, 768U}) {
    registry.add(int4_product_row(fmt::format("int4_gemv/{}", size), {1, size, size}));
  }
}

void add_gemm_rows(Registry& registry) {
  for (const Shape shape : {Shape{32, 256, 256}, Shape{64, 512, 512}}) {
    registry.add(int4_product_row("int4_gemm/" + shape.name(), shape));
  }
}

void add_memory_rows(Registry& registry) {
  for (const std::size_t size : {256U, 512U}) {
    const Shape shape{1, size, size};
    Row int8 = int8_product_row(fmt::format("int4_vs_int8_memory/int8_gemv/{}", size), shape,
                                simd_product);
    Row int4 = int4_product_row(fmt::format("int4_vs_int8_memory/int4_gemv/{}", size), shape);
    int8.work.bytes = size * size;
    int4.work.bytes = size * size / 2;
    registry.add(std::move(int8));
    registry.add(std::move(int4));
  }
}

const Registration kPacking{
    {.name = "int4_pack_unpack", .core = true, .add_rows = add_packing_rows}};
const Registration kInt4Weights{
    {.name = "int4_weights", .core = true, .add_rows = add_weights_rows}};
const Registration kInt4Gemv{{.name = "int4_gemv", .core = true, .add_rows = add_gemv_rows}};
const Registration kInt4Gemm{{.name = "int4_gemm", .core = true, .add_rows = add_gemm_rows}};
const Registration kMemory{
    {.name = "int4_vs_int8_memory", .core = true, .add_rows = add_memory_rows}};

}  // namespace
}  // namespace qkern::bench
