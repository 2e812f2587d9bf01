// Uses all that the manuals of commits 778bf58 and 878d71d document, as they document it. This file
// must go on compiling and passing unchanged: add to it, never adapt it.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

#include <qkern/format.hpp>
#include <qkern/gguf.hpp>
#include <qkern/int4.hpp>
#include <qkern/int8.hpp>
#include <qkern/matmul.hpp>
#include <qkern/norm.hpp>
#include <qkern/options.hpp>
#include <qkern/qgemm.hpp>
#include <qkern/qkern.hpp>
#include <qkern/threads.hpp>
#include <qkern/weights.hpp>

#include "gguf/writer.hpp"

namespace {

int failures = 0;

void check(bool holds, int line) {
  if (holds) return;
  std::printf("released_api.cpp:%d does not hold\n", line);
  ++failures;
}
#define CHECK(...) check(__VA_ARGS__, __LINE__)

bool near(float value, float expected) {
  return std::fabs(value - expected) <= 1e-3f * (1 + std::fabs(expected));
}

constexpr std::size_t kRows = 3, kCols = 64;

template <class W>
W common_members(const std::vector<float>& w) {
  qkern::WeightArena arena(W::bytes_needed(kRows, kCols));
  const W placed = W::from_f32(w, kRows, kCols, {}, arena.resource());
  W copy;
  CHECK(copy.rows() == 0 && copy.memory_bytes() == 0);
  copy = placed;
  CHECK(copy.rows() == kRows && copy.cols() == kCols);
  CHECK(copy.memory_bytes() == W::bytes_needed(kRows, kCols));
  std::vector<float> row(kCols);
  copy.dequantize_row(2, row);
  CHECK(near(row[5], w[0]));
  return copy;
}

void float_products() {
  const std::vector<float> w(kRows * kCols, 0.5f), a(2 * kCols, 2.0f);
  const auto int8 = common_members<qkern::Int8Weights>(w);
  const auto int4 = common_members<qkern::Int4Weights>(w);
  const auto block = common_members<qkern::BlockInt4Weights>(w);
  std::vector<float> out(2 * kRows);
  for (const qkern::Options options : {qkern::Options{},
                                       {2, qkern::Activations::int8, qkern::Isa::portable},
                                       {.threads = 1, .isa = qkern::Isa::reference}}) {
    qkern::int8_gemm(int8, a, 1.0f, 2, out, options);
    CHECK(near(out[5], 64));
    qkern::int4_gemm(int4, a, 2.0f, 2, out, options);
    CHECK(near(out[5], 128));
    qkern::int4_gemm(block, a, 3.0f, 2, out, options);
    CHECK(near(out[5], 192));
    qkern::int4_gemv(int4, a, 4.0f, out, options);
    CHECK(near(out[2], 256));
    qkern::int4_gemv(block, a, 5.0f, out);
    CHECK(near(out[2], 320) && near(out[5], 192));
  }

  std::vector<std::uint8_t> nibbles(kCols / 2);
  int4.copy_row(0, nibbles);
  CHECK(nibbles[0] == 0x77 && near(int4.row_scale(0), 0.5f / 7));
  std::vector<std::byte> blocks(kRows * 2 * qkern::BlockInt4Weights::kQ4_0BlockBytes),
      again = blocks;
  block.to_q4_0(blocks);
  qkern::BlockInt4Weights::from_q4_0(blocks, kRows, kCols).to_q4_0(again);
  CHECK(blocks == again && blocks[1] == std::byte{0xac});

  try {
    qkern::int4_gemm(int4, a, 1.0f, 2, std::span(out).first(5));
    CHECK(false);
  } catch (const std::invalid_argument& error) {
    CHECK(std::string(error.what()) == "qkern::int4_gemm: out holds 5 values, expected at least 6");
  }
}

void exact_products() {
  const std::vector<std::int8_t> a{1, 2, 3}, b{4, 5, -128};
  const std::vector<float> scales{2};
  const std::vector<std::int32_t> bias{7};
  std::int32_t out[3] = {};
  const auto packed = qkern::Int8Weights::from_i8(b, scales, 1, 3);
  qkern::qgemm_i8(1, 1, 3, a, 0.5f, b, scales, bias, {out, 1});
  qkern::qgemm_i8_simd(1, 1, 3, a, 0.5f, b, scales, bias, {out + 1, 1});
  qkern::qgemm_i8_simd(packed, a, 0.5f, 1, {}, {out + 2, 1});
  CHECK(out[0] == -363 && out[1] == -363 && out[2] == -370);
  std::vector<std::int8_t> row(3);
  packed.copy_row(0, row);
  CHECK(row == b && packed.row_scale(0) == 2);
}

void nibbles_and_norms() {
  static_assert(qkern::pack_int4(-9, 3) == 0x83 && qkern::unpack_int4(0x83).first == -8);
  std::vector<float> x{7, -7}, out(2);
  std::uint8_t packed[1];
  CHECK(qkern::quantize_f32_to_int4(x, packed) == 1 && packed[0] == 0x79);
  qkern::dequantize_int4_to_f32(packed, 2, 2, out);
  CHECK(out[1] == -14);
  const std::vector<float> gamma{2, 3}, beta{1, 1};
  qkern::layer_norm(x, gamma, beta, 0, out);
  CHECK(near(out[1], -2));
  qkern::rms_norm(x, gamma, 0, out);
  CHECK(near(out[1], -3));
  qkern::layer_norm_rows(x, gamma, beta, 0, out);
  qkern::rms_norm_rows(x, gamma, 0, x);
  CHECK(near(out[0], 3) && near(x[0], 2));
}

void tiers_and_timers() {
  for (const qkern::Isa isa : qkern::all_isas) {
    CHECK(qkern::parse_isa(qkern::isa_name(isa)) == isa);
    CHECK(qkern::isa_built_in(isa) || !qkern::isa_supported(isa));
  }
  qkern::set_default_isa(qkern::Isa::portable);
  CHECK(qkern::default_isa() == qkern::Isa::portable && qkern::isa_supported(qkern::best_isa()));
  CHECK(qkern::max_threads() >= 1);

  qkern::WeightArena arena(qkern::calculate_arena_size(1, 64, 4, 1));
  CHECK(arena.alloc_f32(4).has_value() && arena.alloc_i8(4).has_value());
  qkern::Timer timer;
  timer.start();
  qkern::BenchStats stats(1000);
  stats.add_sample(timer.elapsed_ns() + 1);
  CHECK(stats.median_ns() > 0 && qkern::compute_gflops(6, 3) == 2);
}

void formats_and_weights() {
  using qkern::Format;
  using qkern::Weights;
  static_assert(static_cast<int>(Format::f32) == 0 && static_cast<int>(Format::q8_0) == 3 &&
                static_cast<int>(Format::q4_k) == 10 && static_cast<int>(Format::row_int4) == 17);
  static_assert(static_cast<int>(qkern::Isa::neon_i8mm) == 7 &&
                static_cast<int>(qkern::Activations::int8) == 1);
  CHECK(qkern::parse_format("Q4_K") == Format::q4_k &&
        qkern::format_name(Format::mxfp4) == "mxfp4");
  CHECK(qkern::format_of_gguf_type(12) == Format::q4_k && qkern::block_depth(Format::q4_k) == 256);
  CHECK(qkern::is_float(Format::bf16) && qkern::file_bytes(Format::q4_0, 2, 64) == 72);

  const std::vector<float> w(kRows * 256, 0.5f);
  for (const Format format : qkern::all_formats) {
    const Weights made = Weights::from_f32(format, w, kRows, 256);
    std::vector<std::byte> bytes(qkern::file_bytes(format, kRows, 256));
    made.to_bytes(bytes);
    qkern::WeightArena arena(Weights::bytes_needed(format, kRows, 256));
    const Weights read = Weights::from_bytes(format, bytes, kRows, 256, {}, arena.resource());
    CHECK(read.format() == format && read.rows() == kRows && read.cols() == 256);
    CHECK(read.memory_bytes() == Weights::bytes_needed(format, kRows, 256));
    std::vector<float> row(256);
    read.dequantize_row(2, row);
    CHECK(std::fabs(row[255] - 0.5f) < 0.01f);
  }
  const std::vector<std::byte> zeros(34);
  CHECK(Weights::from_bytes<Format::q8_0>(zeros, 1, 32).format() == Format::q8_0);
}

class InlinePool final : public qkern::ThreadPool {
 public:
  int threads() const override { return 2; }
  void run(int count, Task task) override {
    for (int i = 0; i < count; ++i) task(i);
    ++runs;
  }

  int runs = 0;
};

void matmul_and_pools() {
  constexpr std::size_t kN = 64;
  const auto weights =
      qkern::Weights::from_f32<qkern::Format::q4_0>(std::vector(kN * kCols, 0.5f), kN, kCols);
  const std::vector<float> a(2 * (kCols + 1), 1.0f), bias(kN, 3.0f), ones(kCols, 1.0f);
  std::vector<float> out(2 * (kN + 1), 1.0f), other(2 * kN);
  qkern::matmul(weights, qkern::Strided(a, kCols + 1), 2, out, {bias, 2.0f, true, kN + 1});
  CHECK(near(out[kN + 1], 68) && out[kN] == 1);

  InlinePool pool;
  qkern::matmul(weights, a, 2, out, {}, {2, qkern::Activations::int8, qkern::Isa::portable, &pool});
  const qkern::ProductPath path = qkern::last_product_path();
  CHECK(near(out[0], 32) && pool.runs > 0 && path.threads == 2 && path.isa == qkern::Isa::portable);
  CHECK(path.activations == qkern::Activations::int8 && path.tiles != qkern::Tiles::none);

  const qkern::Projection both[] = {{weights, out}, {weights, other, {.bias = bias}}};
  qkern::matmul(both, a, 2);
  CHECK(near(out[0], 32) && near(other[0], 35));

  qkern::QuantizedActivations quantized;
  quantized.assign(a, 2, kCols);
  qkern::matmul(weights, quantized, out);
  CHECK(quantized.values().size() == 2 * kCols && near(out[0], 32));
  quantized.assign_layer_norm(ones, ones, std::vector(kCols, 2.0f), 1e-5f);
  qkern::matmul(both, quantized);
  CHECK(near(other[0], 67));
  quantized.assign_rms_norm(ones, ones, 0);
  CHECK(near(quantized.values()[0], 1));

  const auto one_format = qkern::Int8Weights::from_f32(ones, 1, kCols);
  const qkern::Weights& general = one_format;
  CHECK(general.format() == qkern::Format::row_int8);
}

void gguf_files() {
  const std::string bytes =
      qkern::test::GgufWriter()
          .value("general.architecture", "llama")
          .value("sizes", std::vector<int>{4, 5})
          .tensor("experts", qkern::test::kQ8_0, {32, 3, 2}, std::string(204, '\0'))
          .bytes();
  const auto file = qkern::GgufFile::from_memory(qkern::test::bytes_of(bytes), "small");
  CHECK(file.path() == "small" && file.size_bytes() == bytes.size() && file.keys().size() == 2);
  CHECK(file.value<std::string_view>("general.architecture") == "llama");
  CHECK(file.value<std::vector<long>>("sizes").at(1) == 5 && !file.find_value<int>("absent"));
  const qkern::GgufTensor& tensor = file.tensor("experts");
  CHECK(file.find("experts") == file.tensors().data() && file.find("absent") == nullptr);
  CHECK(tensor.name == "experts" && tensor.type_name == "Q8_0" &&
        tensor.format == qkern::Format::q8_0);
  CHECK(tensor.cols == 32 && tensor.rows == 3 && tensor.matrices == 2 &&
        tensor.bytes.size() == 204);
  CHECK(tensor.matrix_bytes(1).size() == 102 && tensor.weights(1, {}, nullptr).rows() == 3);
  try {
    static_cast<void>(qkern::GgufFile("absent.gguf"));
    CHECK(false);
  } catch (const qkern::GgufError& error) {
    CHECK(std::string(error.what()).starts_with("absent.gguf"));
  }
}

}  // namespace

int main() try {
  float_products();
  exact_products();
  nibbles_and_norms();
  tiers_and_timers();
  formats_and_weights();
  matmul_and_pools();
  gguf_files();
  return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::puts(error.what());
  return EXIT_FAILURE;
}
