// The core group that times the stages of a small transformer layer.
#include <algorithm>
#include <array>

#include <qkern/norm.hpp>

#include "harness/group.hpp"
#include "workloads/core_workloads.hpp"

namespace qkern::bench {
namespace {

constexpr std::size_t kHidden = 256;
constexpr std::size_t kFfn = 1024;
constexpr Shape kProjection{1, kHidden, kHidden};
constexpr Shape kUpProjection{1, kFfn, kHidden};
constexpr Shape kDownProjection{1, kHidden, kFfn};

Floor floor_of_all(std::initializer_list<Shape> products) {
  Work total;
  for (const Shape shape : products) {
    total.operations += shape.operations();
    total.bytes += int8_product_work(shape).bytes;
  }
  return roofline(total, Multiplier::int8);
}

Workload qkv_projection() {
  const Int8Operands verified = verified_int8_operands(kProjection, simd_product);
  return {.loop = repeat([projections = std::array{verified, verified, verified}]() mutable {
            for (Int8Operands& projection : projections) projection.multiply(simd_product);
          }),
          .error = 0};
}

struct FeedForward {
  void operator()() {
    up.multiply(simd_product);
    std::ranges::transform(up.out, down.a.begin(), [](std::int32_t value) {
      return static_cast<std::int8_t>(std::clamp(value >> 8, -128, 127));
    });
    down.multiply(simd_product);
  }

  void check() {
    (*this)();
    up.check();
    down.check();
  }

  Int8Operands up;
  Int8Operands down;
};

Workload ffn_forward() {
  FeedForward{Int8Operands::random(kUpProjection), Int8Operands::random(kDownProjection)}.check();
  FeedForward ramp{Int8Operands::ramp(kUpProjection), Int8Operands::ramp(kDownProjection)};
  ramp.check();
  return {.loop = repeat(std::move(ramp)), .error = 0};
}

Workload layer_norm_overhead() {
  const auto normalize = [](NormOperands& on) {
    layer_norm(on.x, on.gamma, on.beta, kNormEps, on.out);
  };
  NormOperands random = NormOperands::random(Norm::layer, 1, kHidden);
  NormOperands ramp = NormOperands::fixed(Norm::layer, kHidden);
  std::ranges::transform(ramp8(kHidden), ramp.x.begin(),
                         [](std::int8_t value) { return static_cast<float>(value) / 128; });
  normalize(random);
  normalize(ramp);
  return {.loop = repeat([normalize, ramp]() mutable { normalize(ramp); }),
          .error = std::max(random.check(), ramp.check())};
}

void add_simulation_rows(Registry& registry) {
  registry.add({.name = "layer_simulation/qkv_projection",
                .floor = floor_of_all({kProjection, kProjection, kProjection}),
                .prepare = qkv_projection});
  registry.add({.name = "layer_simulation/ffn_forward",
                .floor = floor_of_all({kUpProjection, kDownProjection}),
                .prepare = ffn_forward});
  registry.add({.name = "layer_simulation/layer_norm_overhead",
                .floor = roofline(norm_work(Norm::layer, 1, kHidden), Multiplier::f32),
                .prepare = layer_norm_overhead});
}

const Registration kLayer{
    {.name = "layer_simulation", .core = true, .add_rows = add_simulation_rows}};

}  // namespace
}  // namespace qkern::bench
