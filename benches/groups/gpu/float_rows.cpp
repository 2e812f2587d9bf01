// The f32 matmul, the fp16 GEMM and the norms.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ostream>

#include "groups/gpu/device_row.hpp"
#include "groups/gpu/vendor.hpp"
#include "workloads/core_workloads.hpp"

namespace qkern::bench {
namespace {

constexpr Shape kMatmulShapes[] = {{32, 512, 512},   {32, 1024, 1024},  {32, 2048, 2048},
                                   {32, 4096, 4096}, {32, 4096, 11008}, {32, 4864, 896}};
constexpr Shape kHalfShapes[] = {{64, 64, 64},      {256, 256, 256},    {32, 4096, 4096},
                                 {512, 4096, 4096}, {1024, 1024, 1024}, {4096, 4096, 4096}};

std::string matmul_row_name(std::string_view variant, Shape shape) {
  return fmt::format("matmul/{}/{}", variant, shape.name());
}

class Matmul {
 public:
  /// Without a tiling, the vendor's library does the work.
  Matmul(Shape shape, std::optional<gpu::Tiling> tiling)
      : shape_(shape),
        vendor_(!tiling),
        x_(random_normal(shape.m * shape.k, 1)),
        w_(random_normal(shape.n * shape.k, 2)),
        bias_(random_normal(vendor_ ? 0 : shape.n, 3)),
        device_x_(x_),
        device_w_(w_, shape.n, shape.k, {tiling == gpu::Tiling::small ? SIZE_MAX : 0}),
        device_bias_(bias_),
        y_(shape.m * shape.n) {}

  void operator()() {
    if (vendor_) {
      return vendor::multiply(
          {vendor::Type::f32, shape_, device_x_.data(), device_w_.values().data(), y_.data()},
          row_stream());
    }
    gpu::matmul(device_w_, device_x_, shape_.m, device_bias_, y_, on_row_stream());
  }

  [[nodiscard]] double check() const {
    std::vector<float> y = y_.to_host();
    for (std::size_t i = 0; i < y.size() && !vendor_; ++i) y[i] -= bias_[i % shape_.n];
    const auto weight_row = [&](std::size_t row, std::span<float> values) {
      std::copy_n(&w_[row * shape_.k], shape_.k, values.begin());
    };
    return Oracle({shape_, x_, weight_row}).check(y, accuracy_of(Activations::f32));
  }

 private:
  Shape shape_;
  bool vendor_;
  Buffer<float> x_;
  Buffer<float> w_;
  Buffer<float> bias_;
  gpu::DeviceBuffer<float> device_x_;
  gpu::MatmulWeights device_w_;
  gpu::DeviceBuffer<float> device_bias_;
  gpu::DeviceBuffer<float> y_;
};

struct HalfGemm {
  HalfGemm(Shape shape, Needs engine)
      : needs(engine), host(shape), a(host.a), b(host.b), c(shape.m * shape.n) {}

  void operator()() {
    if (needs == Needs::vendor_blas) {
      return vendor::multiply({.type = vendor::Type::f16,
                               .shape = host.shape,
                               .a = a.data(),
                               .b = b.data(),
                               .c = c.data(),
                               .b_is_k_by_n = true},
                              row_stream());
    }
    gpu::gemm_f16(host.shape.m, host.shape.n, host.shape.k, a, b, c,
                  {.stream = &row_stream(), .matrix_cores = needs == Needs::half_matrix_cores});
  }

  [[nodiscard]] double check() const { return host.check(c.to_host()); }

  Needs needs;
  HalfOperands host;
  gpu::DeviceBuffer<gpu::Half> a;
  gpu::DeviceBuffer<gpu::Half> b;
  gpu::DeviceBuffer<float> c;
};

class RowNorm {
 public:
  /// Takes `copies` of the input and output in turn.
  RowNorm(Norm norm, std::size_t rows, std::size_t width, std::size_t copies)
      : host_(NormOperands::random(norm, rows, width)), gamma_(host_.gamma), beta_(host_.beta) {
    for (std::size_t i = 0; i < copies; ++i) {
      inputs_.emplace_back(host_.x);
      outputs_.emplace_back(host_.x.size());
    }
  }

  void operator()() {
    turn_ = (turn_ + 1) % inputs_.size();
    if (host_.beta.empty()) {
      return gpu::rms_norm_rows(inputs_[turn_], gamma_, kNormEps, outputs_[turn_], on_row_stream());
    }
    gpu::layer_norm_rows(inputs_[turn_], gamma_, beta_, kNormEps, outputs_[turn_], on_row_stream());
  }

  [[nodiscard]] std::size_t period() const { return inputs_.size(); }

  double check() {
    gpu::download(outputs_[turn_].span(), host_.out);
    return host_.check();
  }

 private:
  NormOperands host_;
  gpu::DeviceBuffer<float> gamma_;
  gpu::DeviceBuffer<float> beta_;
  std::vector<gpu::DeviceBuffer<float>> inputs_;
  std::vector<gpu::DeviceBuffer<float>> outputs_;
  std::size_t turn_ = 0;
};

void add_matmul_rows(DeviceRows& rows, Shape shape) {
  const Work work{.operations = shape.operations(), .bytes = shape.n * shape.k * sizeof(float)};
  for (const gpu::Tiling tiling : {gpu::Tiling::small, gpu::Tiling::blocked}) {
    rows.push_back({.name = matmul_row_name(gpu::tiling_name(tiling), shape),
                    .work = work,
                    .prepare = prepare_job<Matmul>(shape, tiling)});
  }
  rows.push_back({.name = matmul_row_name("vendor", shape),
                  .work = work,
                  .needs = Needs::vendor_blas,
                  .prepare = [shape] {
                    DeviceWork vendors = prepare_job<Matmul>(shape, std::nullopt)();
                    vendors.label = fmt::format("{}, without the bias", vendor::name());
                    return vendors;
                  }});
}

void add_norm_rows(DeviceRows& rows, std::string_view kernel, Norm norm) {
  const auto add = [&](std::size_t count, std::size_t width, bool cold) {
    const std::size_t bytes = 2 * count * width * sizeof(float);
    rows.push_back(
        {.name = fmt::format("{}/{}/{}x{}", kernel, cold ? "cold" : "hot", count, width),
         .work = {.operations = count * width, .bytes = bytes},
         .cold = cold,
         .prepare = prepare_job<RowNorm>(norm, count, width,
                                         device_copies(bytes, cold ? Cache::cold : Cache::hot))});
  };
  for (const std::size_t width : {128U, 256U, 512U, 768U, 4096U}) add(1, width, false);
  add(64, 768, false);
  add(512, 4096, false);
  add(512, 4096, true);
  add(16384, 768, true);
  add(8192, 4096, true);
}

std::vector<gpu::Half> random_halves(std::size_t count, std::uint64_t seed) {
  std::vector<gpu::Half> halves(count);
  std::ranges::transform(random_uniform(count, seed, -0.05F, 0.05F), halves.begin(), gpu::to_half);
  return halves;
}

}  // namespace

HalfOperands::HalfOperands(Shape size)
    : shape(size), a(random_halves(size.m * size.k, 1)), b(random_halves(size.k * size.n, 2)) {}

double HalfOperands::check(std::span<const float> c) const {
  double error = 0;
  double norm = 0;
  std::vector<float> expected(shape.n);
  for (const std::size_t row : sample_indices(shape.m, 64, 3)) {
    gpu::gemm_f16_reference(1, shape.n, shape.k, std::span(a).subspan(row * shape.k), b, expected);
    for (std::size_t col = 0; col < shape.n; ++col) {
      error += std::pow(c[row * shape.n + col] - expected[col], 2);
      norm += std::pow(expected[col], 2);
    }
  }
  const double relative = std::sqrt(error / norm);
  require(relative <= kTolerance,
          fmt::format("a relative error of at most {}, not {}", kTolerance, relative));
  return relative;
}

void add_float_rows(DeviceRows& rows) {
  for (const Shape shape : shapes_or_users(kMatmulShapes)) add_matmul_rows(rows, shape);
  for (const Shape shape : shapes_or_users(kHalfShapes)) {
    for (const auto& [variant, needs] : {std::pair{"vector", Needs::nothing},
                                         {"mfma", Needs::half_matrix_cores},
                                         {"vendor", Needs::vendor_blas}}) {
      rows.push_back({.name = fmt::format("gemm_f16/{}/{}", variant, shape.name()),
                      .work = {.operations = shape.operations()},
                      .needs = needs,
                      .prepare = prepare_job<HalfGemm>(shape, needs)});
    }
  }
  add_norm_rows(rows, "layer_norm", Norm::layer);
  add_norm_rows(rows, "rms_norm", Norm::rms);
}

void summarize_tilings(std::span<const Result> results, std::ostream& out) {
  constexpr auto kLine = "{:<16}{:>10}{:>10}{:>10}  {:<9}{}\n";
  std::string table;
  for (const Shape shape : shapes_or_users(kMatmulShapes)) {
    const auto find = [&](std::string_view variant) {
      return find_result(results, "gpu/" + matmul_row_name(variant, shape));
    };
    const auto gflops = [&](const Result* result) {
      if (!result) return std::string("-");
      return fmt::format("{:.1f}", static_cast<double>(shape.operations()) / result->median_ns);
    };
    const Result* small = find("small");
    const Result* blocked = find("blocked");
    if (!small || !blocked) continue;
    table +=
        fmt::format(kLine, shape.name(), gflops(small), gflops(blocked), gflops(find("vendor")),
                    blocked->median_ns < small->median_ns ? "blocked" : "small",
                    gpu::tiling_name(gpu::TilingSelector{}.pick(shape.n)));
  }
  if (table.empty()) return;
  out << '\n'
      << fmt::format(kLine, "matmul, GFLOP/s", "small", "blocked", "vendor", "faster", "selector")
      << table;
}

}  // namespace qkern::bench
