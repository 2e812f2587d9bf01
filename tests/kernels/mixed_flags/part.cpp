// Compiled twice, with and without -mavx2, as the function that PART_NAME names. If the two copies
// shared any of qkern's inline functions, the linker could give the baseline copy AVX code.
#include <utility>

#include <qkern/qkern.hpp>

namespace {

constexpr std::size_t kRows = 20, kCols = 64, kCount = kRows * kCols;

bool is_near(float value, float expected) {
  return value > expected - 0.01f && value < expected + 0.01f;
}

// These two call the members that the compiler would write itself.
template <typename T>
T moved(T value) {
  T other = std::move(value);
  value = std::move(other);
  return value;
}

template <typename T>
T copied(const T& value) {
  T copy = value;
  copy = value;
  return copy;
}

template <typename Weights>
bool multiplies(std::span<const float> ones, qkern::WeightArena& arena) {
  const Weights weights =
      copied(moved(Weights::from_f32(ones, kRows, kCols, {}, arena.resource())));

  float out[kCount];
  bool correct = true;
  for (const auto activations : {qkern::Activations::f32, qkern::Activations::int8}) {
    for (const std::size_t m : {std::size_t{1}, kRows}) {
      if constexpr (std::is_same_v<Weights, qkern::Int8Weights>) {
        qkern::int8_gemm(weights, ones, 1.0f, m, out, {2, activations});
      } else {
        qkern::int4_gemm(weights, ones, 1.0f, m, out, {2, activations});
      }
      correct &= is_near(out[0], kCols);
    }
  }
  weights.dequantize_row(1, out);
  return correct && is_near(out[0], 1.0f);
}

bool projects(std::span<const float> ones) {
  const qkern::Weights weights =
      copied(moved(qkern::Weights::from_f32<qkern::Format::q4_0>(ones, kRows, kCols)));
  qkern::QuantizedActivations quantized;
  quantized.assign(ones, kRows, kCols);
  quantized.assign_layer_norm(ones, ones.first(kCols), ones.first(kCols), 1e-5f);
  quantized.assign_rms_norm(ones, ones.first(kCols), 0.0f);

  float first[kRows * kRows], second[kRows * kRows];
  const qkern::Projection both[] = {{weights, first}, {weights, second, {.bias = ones}}};
  qkern::matmul(both, copied(moved(quantized)));
  qkern::matmul(weights, ones, kRows, first, {.accumulate = true});
  return is_near(first[0], 2 * kCols) && is_near(second[0], kCols + 1);
}

bool routes(std::span<const float> ones, qkern::WeightArena& arena) {
  constexpr auto kFormat = qkern::Format::q4_0;
  const auto memory = std::as_writable_bytes(*arena.alloc_f32(kCount));
  qkern::Weights::from_f32<kFormat>(ones, kRows, kCols).to_bytes(memory);
  qkern::Weights::pack_into<kFormat>(memory, kRows, kCols, memory);
  const auto whole = qkern::Weights::view<kFormat>(memory, kRows, kCols);
  const qkern::Weights expert = whole.slice(16, 4);
  alignas(float) std::byte rows[2 * kCols];
  qkern::QuantizedActivations::quantize_into(ones, 1, kCols, rows);
  const std::int32_t choices[] = {0, -1};
  float out[8];
  qkern::matmul_experts({&expert, 1}, {choices, 2},
                        qkern::QuantizedActivations::view(rows, 1, kCols), out);
  return is_near(out[3], kCols) && is_near(out[4], 0);
}

}  // namespace

bool PART_NAME() {
  qkern::Timer timer;
  timer.start();
  qkern::WeightArena arena = moved(qkern::WeightArena(qkern::calculate_arena_size(1, kCols, 4, 1)));
  const std::span<float> ones = *arena.alloc_f32(kCount);
  const std::span<std::int8_t> twos = *arena.alloc_i8(kCount);
  for (float& value : ones) value = 1.0f;
  for (std::int8_t& value : twos) value = 2;

  bool correct =
      multiplies<qkern::Int4Weights>(ones, arena) && multiplies<qkern::Int8Weights>(ones, arena) &&
      multiplies<qkern::BlockInt4Weights>(ones, arena) && projects(ones) && routes(ones, arena);

  std::int32_t exact[kRows * kRows];
  qkern::qgemm_i8_simd(kRows, kRows, kCols, twos, 1.0f, twos, ones, {}, exact);
  correct &= exact[0] == 4 * kCols;
  qkern::qgemm_i8(1, 1, 3, twos, 1.0f, twos, ones, {}, exact);
  correct &= exact[0] == 12;

  std::uint8_t packed[kCount / 2];
  float out[kCount];
  correct &=
      is_near(qkern::quantize_f32_to_int4(ones.first(3), packed), 1.0f / 7);  // a scalar tail
  qkern::dequantize_int4_to_f32(packed, qkern::quantize_f32_to_int4(ones, packed), kCount, out);
  qkern::rms_norm(out, ones, 0.0f, out);
  correct &= is_near(out[0], 1.0f);
  qkern::layer_norm(out, ones, ones, 1e-5f, out);
  correct &= is_near(out[0], 1.0f);

  qkern::BenchStats stats = copied(moved(qkern::BenchStats(kCount)));
  stats.add_sample(timer.elapsed_ns());
  stats.add_sample(timer.elapsed_ns());
  return correct && stats.median_ns() + stats.std_dev_ns() > 0 && stats.mean_gflops() > 0;
}
