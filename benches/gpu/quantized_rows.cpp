// The counterparts of the core and model groups' int8 and int4 rows.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <qkern/int4.hpp>
#include <qkern/int8.hpp>

#include "gpu/device_row.hpp"
#include "gpu/probes.hpp"
#include "gpu/rotation.hpp"
#include "workloads/core_workloads.hpp"

namespace qkern::bench {
namespace {

struct ExactProduct {
  using Weights = Int8Weights;

  explicit ExactProduct(Shape shape, Reuse reuse = Reuse::hot, gpu::Launch how = {})
      : host(Int8Operands::random(shape)),
        weights(Int8Weights::from_i8(host.b, host.b_scales, shape.n, shape.k), reuse),
        a(host.a),
        bias(host.bias),
        out(host.out.size()),
        launch(how) {}

  void operator()() {
    gpu::qgemm_i8(weights.next(), a, host.a_scale, host.shape.m, bias, out, launch);
  }

  double check() {
    gpu::download(out.span(), host.out);
    host.check();
    return 0;
  }

  Int8Operands host;
  Rotation<gpu::Int8Weights> weights;
  gpu::DeviceBuffer<std::int8_t> a;
  gpu::DeviceBuffer<std::int32_t> bias;
  gpu::DeviceBuffer<std::int32_t> out;
  gpu::Launch launch;
};

template <class Host>
struct Projection {
  using Weights = Host;

  explicit Projection(Shape size, Reuse reuse = Reuse::hot)
      : shape(size),
        host(Host::from_f32(
            random_normal(size.n * size.k, 2, 1 / std::sqrt(static_cast<float>(size.k))), size.n,
            size.k)),
        weights(host, reuse),
        own_input(random_normal(size.m * size.k, 1)),
        input(own_input),
        out(size.m * size.n) {}

  void operator()() {
    if constexpr (std::is_same_v<Host, Int8Weights>) {
      gpu::int8_gemm(weights.next(), input, 1, shape.m, out);
    } else {
      gpu::int4_gemm(weights.next(), input, 1, shape.m, out);
    }
  }

  [[nodiscard]] double check() const {
    std::vector<float> a(input.size());
    gpu::download(input, a);
    const auto weight_row = [&](std::size_t row, std::span<float> values) {
      host.dequantize_row(row, values);
    };
    return check_float_product({shape, a, weight_row}, out.to_host(), kF32Accuracy);
  }

  Shape shape;
  Host host;
  Rotation<gpu::DeviceWeights<Host>> weights;
  gpu::DeviceBuffer<float> own_input;
  gpu::DeviceSpan<const float> input;  ///< own_input, unless an earlier stage feeds it
  gpu::DeviceBuffer<float> out;
};

struct QkvProjection {
  void operator()() {
    for (ExactProduct& product : products) product();
  }
  double check() { return products[0].check() + products[1].check() + products[2].check(); }

  static constexpr Shape kShape{1, 256, 256};
  ExactProduct products[3]{ExactProduct(kShape), ExactProduct(kShape), ExactProduct(kShape)};
};

struct FeedForward {
  void operator()() {
    up();
    narrow_to_int8(up.out, down.a);
    down();
  }

  double check() {
    up.check();
    std::ranges::transform(up.host.out, down.host.a.begin(), [](std::int32_t value) {
      return static_cast<std::int8_t>(std::clamp(value >> 8, -128, 127));
    });
    return down.check();
  }

  ExactProduct up{{1, 1024, 256}};
  ExactProduct down{{1, 256, 1024}};
};

/// model/decoder_layer's chain: two RMS norms and seven projections, without the attention.
template <class Host>
class DecoderLayer {
 public:
  enum Stage { kQuery, kKey, kValue, kOutput, kGate, kUp, kDown };

  static std::vector<Shape> shapes(Shape up, std::size_t key_value) {
    const Shape square{up.m, up.k, up.k};
    const Shape narrow{up.m, key_value, up.k};
    return {square, narrow, narrow, square, up, up, {up.m, up.k, up.n}};
  }

  DecoderLayer(Shape up, std::size_t key_value)
      : input_(random_normal(up.m * up.k, 1)),
        gamma_(random_uniform(up.k, 3, 0.5F, 1.5F)),
        attention_input_(input_.size()),
        ffn_input_(input_.size()) {
    for (const Shape shape : shapes(up, key_value)) stages_.emplace_back(shape);
    for (const Stage stage : {kQuery, kKey, kValue}) stages_[stage].input = attention_input_;
    for (const Stage stage : {kGate, kUp}) stages_[stage].input = ffn_input_;
    stages_[kOutput].input = stages_[kQuery].out;
    stages_[kDown].input = stages_[kUp].out;
  }

  void operator()() {
    gpu::rms_norm_rows(input_, gamma_, kNormEps, attention_input_);
    for (const Stage stage : {kQuery, kKey, kValue, kOutput}) stages_[stage]();
    gpu::rms_norm_rows(stages_[kOutput].out, gamma_, kNormEps, ffn_input_);
    for (const Stage stage : {kGate, kUp, kDown}) stages_[stage]();
  }

  [[nodiscard]] double check() const {
    const auto norm_error = [&](const auto& x, const auto& out) {
      return check_norm(x.to_host(), gamma_.to_host(), {}, kNormEps, out.to_host());
    };
    double error = std::max(norm_error(input_, attention_input_),
                            norm_error(stages_[kOutput].out, ffn_input_));
    for (const auto& stage : stages_) error = std::max(error, stage.check());
    return error;
  }

 private:
  gpu::DeviceBuffer<float> input_;
  gpu::DeviceBuffer<float> gamma_;
  gpu::DeviceBuffer<float> attention_input_;
  gpu::DeviceBuffer<float> ffn_input_;
  std::vector<Projection<Host>> stages_;
};

struct Quantize {
  explicit Quantize(std::size_t count)
      : host(random_normal(count, 1)), values(host), packed((count + 1) / 2), scale(1) {}

  void operator()() { gpu::quantize_f32_to_int4_async(values, packed, scale); }

  [[nodiscard]] double check() const {
    check_quantized(host, packed.to_host(), scale.to_host()[0]);
    return 0;
  }

  Buffer<float> host;
  gpu::DeviceBuffer<float> values;
  gpu::DeviceBuffer<std::uint8_t> packed;
  gpu::DeviceBuffer<float> scale;
};

struct Dequantize {
  explicit Dequantize(std::size_t count)
      : source(count), scale(gpu::quantize_f32_to_int4(source.values, source.packed)), out(count) {}

  void operator()() { gpu::dequantize_int4_to_f32(source.packed, scale, out.size(), out); }

  [[nodiscard]] double check() const {
    std::vector<float> expected(out.size());
    dequantize_int4_to_f32(source.packed.to_host(), scale, out.size(), expected);
    require_equal(out.to_host(), expected, "the dequantized values");
    return 0;
  }

  Quantize source;
  float scale;
  gpu::DeviceBuffer<float> out;
};

/// Times the upload of the weights that a product then checks.
struct WeightUpload : Projection<Int4Weights> {
  using Projection::Projection;

  void operator()() { weights = {host, Reuse::hot}; }

  double check() {
    Projection::operator()();
    return Projection::check();
  }
};

template <class Product>
Work work_of(Shape shape) {
  return {.operations = shape.operations(),
          .bytes = gpu::DeviceWeights<typename Product::Weights>::bytes_needed(shape.n, shape.k)};
}

/// Hot rows at the core groups' shapes, and hot and cold ones at the model shapes.
template <class Product>
void add_products(DeviceRows& rows, std::string_view kernel, std::vector<Shape> core_shapes) {
  const auto add = [&](Shape shape, Reuse reuse) {
    if (std::is_same_v<typename Product::Weights, BlockInt4Weights> && shape.k % 32 != 0) return;
    const bool cold = reuse == Reuse::cold;
    rows.push_back({.name = fmt::format("{}/{}/{}", kernel, cold ? "cold" : "hot", shape.name()),
                    .work = work_of<Product>(shape),
                    .cold = cold,
                    .prepare = prepare_job<Product>(shape, reuse)});
  };
  for (const Shape shape : model_shapes()) std::erase(core_shapes, shape);
  for (const Shape shape : core_shapes) add(shape, Reuse::hot);
  for (const Shape shape : model_shapes()) {
    add(shape, Reuse::hot);
    add(shape, Reuse::cold);
  }
}

template <class Host>
void add_float_products(DeviceRows& rows, std::string_view kernel) {
  add_products<Projection<Host>>(
      rows, kernel, {{1, 256, 256}, {1, 512, 512}, {1, 768, 768}, {32, 256, 256}, {64, 512, 512}});
  using Size = std::pair<Shape, std::size_t>;
  for (const auto& [up, key_value] :
       {Size{{1, 1024, 256}, 256}, Size{{1, 4864, 896}, 128}, Size{{32, 4864, 896}, 128},
        Size{{1, 11008, 4096}, 4096}, Size{{32, 11008, 4096}, 4096}}) {
    Work work;
    for (const Shape shape : DecoderLayer<Host>::shapes(up, key_value)) {
      work.operations += shape.operations();
      work.bytes += work_of<Projection<Host>>(shape).bytes;
    }
    rows.push_back({.name = fmt::format("decoder_layer_{}/hot/{}", kernel, up.name()),
                    .work = work,
                    .prepare = prepare_job<DecoderLayer<Host>>(up, key_value)});
  }
}

}  // namespace

void add_quantized_rows(DeviceRows& rows) {
  add_products<ExactProduct>(rows, "qgemm_i8",
                             {{64, 64, 64},
                              {128, 128, 128},
                              {256, 256, 256},
                              {1, 128, 128},
                              {1, 256, 256},
                              {1, 512, 512}});
  // What the matrix cores gain: the hot rows above use them where there are any.
  for (const Shape shape : {Shape{256, 256, 256}, Shape{32, 4096, 4096}, Shape{512, 4096, 4096}}) {
    rows.push_back({.name = fmt::format("qgemm_i8/hot_dot/{}", shape.name()),
                    .work = work_of<ExactProduct>(shape),
                    .prepare = prepare_job<ExactProduct>(shape, Reuse::hot,
                                                         gpu::Launch{.matrix_cores = false})});
  }
  add_float_products<Int8Weights>(rows, "int8_f32");
  add_float_products<Int4Weights>(rows, "int4_f32");
  add_float_products<BlockInt4Weights>(rows, "q4_0_f32");

  for (const std::size_t count : {256U, 1024U, 4096U, 1U << 24}) {
    const Work work{.operations = count, .bytes = count * sizeof(float) + count / 2};
    rows.push_back({.name = fmt::format("int4_pack_unpack/quantize/{}", count),
                    .work = work,
                    .prepare = prepare_job<Quantize>(count)});
    rows.push_back({.name = fmt::format("int4_pack_unpack/dequantize/{}", count),
                    .work = work,
                    .prepare = prepare_job<Dequantize>(count)});
  }
  for (const std::size_t side : {256U, 512U, 768U}) {
    rows.push_back({.name = fmt::format("int4_weights/upload/{0}x{0}", side),
                    .work = {.bytes = gpu::Int4Weights::bytes_needed(side, side)},
                    .prepare = prepare_job<WeightUpload>(Shape{1, side, side})});
  }
  rows.push_back(
      {.name = "layer_simulation/qkv_projection", .prepare = prepare_job<QkvProjection>()});
  rows.push_back({.name = "layer_simulation/ffn_forward", .prepare = prepare_job<FeedForward>()});
}

}  // namespace qkern::bench
