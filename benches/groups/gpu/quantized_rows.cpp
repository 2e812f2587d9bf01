// The counterparts of the core and model groups' int8 and int4 rows.
#include <fmt/format.h>

#include <algorithm>

#include <qkern/int4.hpp>
#include <qkern/int8.hpp>

#include "groups/gpu/device_row.hpp"
#include "groups/gpu/probes.hpp"
#include "workloads/decoder_layer.hpp"

namespace qkern::bench {
namespace {

struct ExactProduct {
  explicit ExactProduct(Shape shape, Cache cache = Cache::hot, bool matrix_cores = true)
      : host(Int8Operands::random(shape)),
        weights(Rotation<gpu::Int8Weights>::of_copies(
            device_copies(host.b.size(), cache),
            Int8Weights::from_i8(host.b, host.b_scales, shape.n, shape.k))),
        a(host.a),
        bias(host.bias),
        out(host.out.size()),
        launch{&row_stream(), matrix_cores} {}

  void operator()() {
    gpu::qgemm_i8(weights.next(), a, host.a_scale, host.shape.m, bias, out, launch);
  }

  [[nodiscard]] std::size_t period() const { return weights.size(); }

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
Host random_class_weights(Shape shape) {
  return Host::from_f32(random_normal(shape.n * shape.k, kWeightSeed), shape.n, shape.k);
}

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
    narrow_to_int8(up.out, down.a, on_row_stream());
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

template <class Host>
struct Layer {
  Layer(LayerSize size, std::size_t m) : layer({}, size, m) {
    for (const Shape shape : size.shapes(m))
      matrices.emplace_back(hosts.emplace_back(random_class_weights<Host>(shape)));
  }

  void operator()() { layer.run(matrices); }
  [[nodiscard]] double check() const { return layer.check(hosts); }

  DecoderLayer<Gpu> layer;
  std::vector<Host> hosts;
  std::vector<gpu::DeviceWeights<Host>> matrices;
};

struct Quantize {
  explicit Quantize(std::size_t count)
      : host(random_normal(count, 1)), values(host), packed((count + 1) / 2), scale(1) {}

  void operator()() { gpu::quantize_f32_to_int4_async(values, packed, scale, on_row_stream()); }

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

  void operator()() {
    gpu::dequantize_int4_to_f32(source.packed, scale, out.size(), out, on_row_stream());
  }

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

/// Times the upload of weights that a product has checked.
DeviceWork upload_work(Shape shape) {
  const Int4Weights host = random_class_weights<Int4Weights>(shape);
  DeviceWork work = matrix_work<gpu::Int4Weights>(host, shape.m, Cache::hot, {}, kPool);
  work.queue = [host] { const gpu::Int4Weights uploaded(host); };
  work.from_graph = false;
  return work;
}

template <class Host>
Work work_of(Shape shape) {
  return {shape.operations(), gpu::DeviceWeights<Host>::bytes_needed(shape.n, shape.k)};
}

/// Hot rows at the core groups' shapes, and hot and cold ones at the model shapes.
template <class Host>
void add_products(DeviceRows& rows, const std::string& kernel, std::vector<Shape> core_shapes,
                  DeviceWork (*prepare)(Shape, Cache)) {
  const auto add = [&](Shape shape, Cache cache) {
    if (std::is_same_v<Host, BlockInt4Weights> && shape.k % 32 != 0) return;
    rows.push_back(matrix_row(kernel, shape, cache, work_of<Host>(shape),
                              [=] { return prepare(shape, cache); }));
  };
  for (const Shape shape : model_shapes()) std::erase(core_shapes, shape);
  for (const Shape shape : core_shapes) add(shape, Cache::hot);
  for (const Shape shape : model_shapes()) {
    add(shape, Cache::hot);
    add(shape, Cache::cold);
  }
}

template <class Host>
void add_float_products(DeviceRows& rows, const std::string& kernel) {
  add_products<Host>(rows, kernel,
                     {{1, 256, 256}, {1, 512, 512}, {1, 768, 768}, {32, 256, 256}, {64, 512, 512}},
                     [](Shape shape, Cache cache) {
                       return matrix_work<gpu::DeviceWeights<Host>>(
                           random_class_weights<Host>(shape), shape.m, cache, {}, kPool);
                     });
  const auto add_layer = [&](LayerSize size, std::size_t m) {
    Cost cost;
    for (const Shape shape : size.shapes(m)) cost += {work_of<Host>(shape)};
    rows.push_back(matrix_row("decoder_layer_" + kernel, {m, size.ffn, size.hidden}, Cache::hot,
                              cost.work, prepare_job<Layer<Host>>(size, m)));
  };
  add_layer({256, 256, 1024}, 1);
  for (const LayerSize size : kLayerSizes) {
    for (const std::size_t m : {1U, 32U}) add_layer(size, m);
  }
}

}  // namespace

void add_quantized_rows(DeviceRows& rows) {
  add_products<Int8Weights>(
      rows, "qgemm_i8",
      {{64, 64, 64}, {128, 128, 128}, {256, 256, 256}, {1, 128, 128}, {1, 256, 256}, {1, 512, 512}},
      [](Shape shape, Cache cache) {
        return verified(std::make_shared<ExactProduct>(shape, cache));
      });
  // What the matrix cores gain: the hot rows above use them where there are any.
  for (const Shape shape : {Shape{256, 256, 256}, Shape{32, 4096, 4096}, Shape{512, 4096, 4096}}) {
    rows.push_back({.name = fmt::format("qgemm_i8/hot_dot/{}", shape.name()),
                    .work = work_of<Int8Weights>(shape),
                    .prepare = prepare_job<ExactProduct>(shape, Cache::hot,
                                                         /*matrix_cores=*/false)});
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
                    .prepare = [side] {
                      return upload_work({1, side, side});
                    }});
  }
  rows.push_back(
      {.name = "layer_simulation/qkv_projection", .prepare = prepare_job<QkvProjection>()});
  rows.push_back({.name = "layer_simulation/ffn_forward", .prepare = prepare_job<FeedForward>()});
}

}  // namespace qkern::bench
