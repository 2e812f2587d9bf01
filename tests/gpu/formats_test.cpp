// gpu::matmul in every format, against the CPU's.
#include <cmath>
#include <thread>

#include "fixture.hpp"
#include "kernels/format_samples.hpp"

namespace qkern::test {
namespace {

// The fewest outputs whose tiles keep more than half of the device busy, plus `more`.
std::size_t wide_outputs(std::size_t more) {
  return std::size_t{128} * (gpu::device_info().compute_units / 2) + more;
}

std::string expected_kernel(Format format, Activations activations, const ProductCase& c,
                            gpu::Launch launch) {
  const bool int8 = activations == Activations::int8 && !is_float(format);
  if (c.m <= 4) return int8 ? "panel_gemv<int8>" : "panel_gemv<f32>";
  const std::size_t tiles = ((c.m - 1) / (int8 ? 64 : 32) + 1) * ((c.n + 127) / 128);
  const bool few_tiles = 2 * tiles <= gpu::device_info().compute_units;
  if (!int8)
    return few_tiles && c.k > 224 ? "matmul_tiled<DecodedPanels> + add_parts"
                                  : "matmul_tiled<DecodedPanels>";
  const bool matrix_cores = launch.matrix_cores && gpu::matrix_cores_in_use();
  return std::string(matrix_cores ? "scaled_tiled<MatrixCores" : "scaled_tiled<VectorCores") +
         (few_tiles ? ", thin>" : ">");
}

// How a product's arguments lie in memory, and what it does with its sums.
struct Framing {
  std::size_t gap = 0;  // after each row
  bool bias = false;
  float scale = 1;
  bool accumulate = false;
};

void expect_cpu_result(Format format, Activations activations, ProductCase c, Random& random,
                       Framing framing = {}, gpu::Launch launch = {}) {
  c.k = cols_for(format, c.k);
  SCOPED_TRACE(testing::Message() << format << ", " << c << ", activations "
                                  << static_cast<int>(activations) << " on "
                                  << gpu::device_info().architecture);
  const Weights weights = random_weights(format, c.n, c.k, random);
  const std::size_t a_stride = c.k + framing.gap;
  const std::size_t out_stride = c.n + framing.gap;
  // Each ends with its last row, and a's gaps hold NaNs.
  std::vector<float> a = random.gaussians(c.m == 0 ? 0 : c.m * a_stride - framing.gap);
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = i % a_stride < c.k ? a[i] : NAN;
  std::vector<float> expected = random.gaussians(c.m == 0 ? 0 : c.m * out_stride - framing.gap);
  const std::vector<float> bias = random.gaussians(framing.bias ? c.n : 0);

  const OnDevice out(expected, c.offset);
  const gpu::Weights device_weights(weights);
  const OnDevice device_a(a, c.offset);
  const OnDevice device_bias(bias);
  gpu::matmul(device_weights, gpu::Strided(device_a, a_stride), c.m, out,
              {device_bias, framing.scale, framing.accumulate, out_stride}, activations, launch);
  gpu::synchronize();
  matmul(weights, Strided(a, a_stride), c.m, expected,
         {bias, framing.scale, framing.accumulate, out_stride},
         {.activations = activations, .isa = Isa::reference});

  const std::string kernel = expected_kernel(format, activations, c, launch);
  if (c.m * c.n != 0) {
    EXPECT_EQ(gpu::last_kernel_name(), kernel);
  }
  if (kernel.starts_with("scaled_tiled")) {
    EXPECT_TRUE(same_bits(out.to_host(), expected));
  } else {
    EXPECT_LE(
        relative_l2_error(out.to_host(), std::vector<double>(expected.begin(), expected.end())),
        1e-5);
  }
}

using Formats = GpuTest;

TEST_F(Formats, ASliceUploadsItsOwnRowsAndScales) {
  for (const Format format : {Format::row_int8, Format::row_int4, Format::q4_0}) {
    const Weights whole = random_weights(format, 70, 64, random_);
    const Weights part = whole.slice(32, 21);
    const std::vector<float> a = random_.gaussians(std::size_t{7} * 64);
    const OnDevice out(std::vector<float>(std::size_t{7} * 21));
    const OnDevice device_a(a);
    const gpu::Weights uploaded(part);
    gpu::matmul(uploaded, gpu::Strided(device_a, 64), 7, out, {}, Activations::int8);
    gpu::synchronize();
    EXPECT_TRUE(same_bits(out.to_host(), multiply(part, a, 7, {1, Activations::int8}))) << format;
  }
}

TEST_F(Formats, EachAgreesWithTheCpu) {
  for (const Format format : all_formats) {
    for (const Activations activations : kBothActivations) {
      expect_cpu_result(format, activations, {1, 21, 2100}, random_);
      expect_cpu_result(format, activations, {3, 40, 70, 1}, random_, {3, true, -0.5F, true});
      expect_cpu_result(format, activations, {7, 35, 290, 3}, random_, {5, true, 1.5F, true},
                        {.matrix_cores = false});
      expect_cpu_result(format, activations, {5, wide_outputs(3), 70}, random_, {},
                        {.matrix_cores = false});
    }
  }
}

// One format for each scale scheme: spans of 32 and of 16, with minima and without, and by the row.
constexpr Format kSchemes[] = {Format::q4_0, Format::q5_1, Format::q6_k, Format::q2_k,
                               Format::row_int8};

TEST_F(Formats, TakeTheCoarseActivationsAsTheNextMoreExact) {
  for (const auto& [format, asked, kernel] :
       {std::tuple{Format::row_int8, Activations::int8_row, "panel_gemv<int8>"},
        {Format::bf16, Activations::bf16, "panel_gemv<f32>"},
        {Format::q4_0, Activations::bf16, "panel_gemv<f32>"}}) {
    gpu::DeviceBuffer<float> out(3);
    gpu::matmul(gpu::Weights(random_weights(format, 3, 64, random_)),
                OnDevice(random_.gaussians(64)), 1, out, {}, asked);
    gpu::synchronize();
    EXPECT_EQ(gpu::last_kernel_name(), kernel);
  }
}

TEST_F(Formats, TakeAnyShape) {
  constexpr ProductCase kCases[] = {{0, 5, 8},   {5, 0, 8},     {1, 3, 0},     {6, 3, 0},
                                    {4, 300, 9}, {64, 128, 64}, {67, 131, 33}, {32, 128, 1000}};
  for (const Format format : {Format::bf16, Format::q5_1, Format::row_int4}) {
    for (const Activations activations : kBothActivations) {
      for (const ProductCase& c : kCases) {
        expect_cpu_result(format, activations, c, random_, {.bias = true});
      }
    }
  }
  // More tiles than the emulator's grid has blocks.
  expect_cpu_result(Format::q8_0, Activations::int8, {130, 2800, 32}, random_, {},
                    {.matrix_cores = false});
}

TEST_F(Formats, OddActivationsSpoilOnlyTheirOwnRow) {
  const Weights weights = random_weights(Format::q4_1, 3, 64, random_);
  for (const std::size_t m : {4U, 5U}) {
    std::vector<float> a = random_.gaussians(m * 64);
    a[40] = INFINITY;
    std::fill_n(a.begin() + 64, 64, 0.0F);
    std::fill_n(a.begin() + 128, 32, 1e-44F);
    gpu::DeviceBuffer<float> out(m * 3);
    gpu::matmul(gpu::Weights(weights), OnDevice(a), m, out, {}, Activations::int8);
    const std::vector<float> actual = out.to_host();
    const std::vector<float> expected = multiply(weights, a, m, {.activations = Activations::int8});
    for (std::size_t i = 0; i < 3; ++i) EXPECT_TRUE(std::isnan(actual[i]));
    for (std::size_t i = 3; i < actual.size(); ++i) {
      EXPECT_NEAR(actual[i], expected[i], 1e-5 * std::fabs(expected[i])) << i;
    }
  }
}

TEST_F(Formats, RefuseBadArgumentsAndWriteNothing) {
  const gpu::Weights weights(Weights::from_f32(Format::row_int8, std::vector(8, 1e30F), 2, 4));
  gpu::DeviceBuffer<float> a(std::vector<float>(8, 1));
  gpu::DeviceBuffer<float> out(std::vector<float>(4, 7));
  const auto refused = [&](std::size_t m, gpu::Output output,
                           std::initializer_list<std::string_view> words) {
    return is_refused([&] { gpu::matmul(weights, a, m, out, output); }, words);
  };
  EXPECT_TRUE(refused(3, {}, {"gpu::matmul", "a holds 8", "12"}));
  EXPECT_TRUE(refused(SIZE_MAX, {}, {"overflows"}));
  EXPECT_TRUE(refused(2, {.stride = 1}, {"stride of out"}));
  EXPECT_TRUE(refused(2, {.stride = 3}, {"out holds 4", "5"}));
  EXPECT_TRUE(refused(2, {.bias = a.span().subspan(0, 1)}, {"output.bias holds 1"}));
  EXPECT_TRUE(refused(2, {.bias = out}, {"overlaps output.bias"}));
  EXPECT_TRUE(refused(2, {.scale = NAN}, {"output.scale"}));
  EXPECT_TRUE(refused(2, {.scale = 1e30F}, {"largest weight scale"}));
  EXPECT_TRUE(is_refused([&] { gpu::matmul(weights, a, 2, a); }, {"overlaps a"}));
  EXPECT_TRUE(is_refused([&] { gpu::matmul(weights, a, 2, out, {}, Activations{7}); }, {"is 7"}));
  EXPECT_EQ(out.to_host(), std::vector<float>(4, 7));
}

TEST_F(Formats, LiveInAnArenaAndMove) {
  const Weights host = random_weights(Format::row_int4, 20, 50, random_);
  const std::size_t bytes = gpu::Weights::bytes_needed(Format::row_int4, 20, 50);
  gpu::WeightArena arena(bytes);
  gpu::Weights first(host, &arena);
  EXPECT_EQ(arena.remaining(), 0U);
  EXPECT_THROW(gpu::Weights(host, &arena), std::bad_alloc);

  const gpu::Weights moved = std::move(first);
  EXPECT_EQ(first.rows() + first.memory_bytes(), 0U);  // NOLINT(bugprone-use-after-move)
  EXPECT_EQ(moved.memory_bytes(), host.memory_bytes());
  const std::vector<float> a = random_.gaussians(5 * 50);
  gpu::DeviceBuffer<float> out(5 * 20);
  gpu::matmul(moved, OnDevice(a), 5, out, {}, Activations::int8);
  EXPECT_TRUE(
      same_bits(out.to_host(),
                multiply(host, a, 5, {.activations = Activations::int8, .isa = Isa::reference})));
}

TEST_F(Formats, ThreadsKeepTheirActivationsApart) {
  random_weights(Format::q4_0, 1, 32, random_);  // its cache of blocks is not for threads to fill
  std::vector<std::jthread> threads;
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    threads.emplace_back([seed] {
      Random random(seed);
      for (std::size_t turn = 1; turn <= 8; ++turn) {
        const gpu::Stream own;
        expect_cpu_result(Format::q4_0, Activations::int8, {2, 16, 64 * turn}, random, {},
                          {.stream = turn % 4 == 0 ? &own : nullptr});
      }
    });
  }
}

using MatrixCores = GpuTest;

TEST_F(MatrixCores, GiveTheCpusBitsInEachScaleScheme) {
  for_each_device([&] {
    for (const Format format : kSchemes) {
      expect_cpu_result(format, Activations::int8, {66, wide_outputs(0), 96}, random_);
      expect_cpu_result(format, Activations::int8, {64, 32, 288}, random_);
    }
  });
}

TEST_F(MatrixCores, GiveTheCpusBitsInEveryFormatOnARaggedTile) {
  for_each_device([&] {
    for (const Format format : all_formats) {
      if (is_float(format)) continue;  // these never reach the matrix cores
      expect_cpu_result(format, Activations::int8, {19, 21, 70, 1}, random_, {3, true});
      expect_cpu_result(format, Activations::int8, {19, wide_outputs(5), 32}, random_);
    }
  });
}

}  // namespace
}  // namespace qkern::test
