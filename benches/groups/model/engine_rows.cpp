#include "groups/model/engine_rows.hpp"

#include <fmt/format.h>

#include <array>
#include <memory>
#include <utility>
#include <vector>

#include <qkern/arena.hpp>
#include <qkern/threads.hpp>

#include "workloads/decoder_layer.hpp"
#include "workloads/last_built.hpp"
#include "workloads/matrix.hpp"
#include "workloads/sweeps.hpp"

namespace qkern::bench {
namespace {

// A layer of Llama-3.2-1B.
constexpr std::size_t kLayerWidth = 2048;
constexpr std::array<std::size_t, 3> kQkvRows{kLayerWidth, 512, 512};
constexpr std::size_t kJoinedRows = kQkvRows[0] + kQkvRows[1] + kQkvRows[2];
constexpr Format kQkvFormat = Format::q4_k;

struct LayerWeights {
  LayerWeights(Format format, LayerSize size, std::size_t bytes) : arena(bytes) {
    for (const Shape shape : size.shapes(1)) {
      matrices.push_back(random_weights(format, shape.n, shape.k, {}, arena.resource()));
    }
  }

  WeightArena arena;
  std::vector<Weights> matrices;
};

Row layer_row(const std::string& kernel, Format format, LayerSize size, std::size_t m, Mode mode) {
  Cost cost;
  for (const Shape shape : size.shapes(m)) cost += matmul_cost(format, Activations::int8, shape);
  const RowName name{"model", "decoder_layer_" + kernel, "", mode, {m, size.ffn, size.hidden}};
  return product_row(name.text(), mode, cost, Isa::automatic, [=] {
    constexpr std::size_t kAlignmentSlack = 2048;
    const auto weights = last_built(kernel + std::to_string(size.hidden), [&] {
      return LayerWeights(format, size, cost.weight_bytes + kAlignmentSlack);
    });
    DecoderLayer layer(Cpu{{.threads = mode.threads, .activations = Activations::int8}}, size, m);
    layer.run(weights->matrices);
    const double error = layer.check(weights->matrices);
    auto step = [weights, layer = std::move(layer)]() mutable { layer.run(weights->matrices); };
    return noting_threads({.loop = repeat(std::move(step)), .error = error}, mode);
  });
}

Workload loading(Format format) {
  const auto bytes =
      std::make_shared<Buffer<std::byte>>(random_bytes(format, kLayerWidth, kLayerWidth));
  const auto load = [=] {
    return Weights::from_bytes(format, *bytes, kLayerWidth, kLayerWidth, {.threads = 1});
  };
  check_against_bytes(load(), *bytes);
  return {.loop = repeat([load] { benchmark::DoNotOptimize(load()); })};
}

enum class QkvCalls { three, one, joined };

// Every way writes the same places of one output, so each must give the same bits.
class Qkv {
 public:
  Qkv(std::size_t m, Options options)
      : m_(m),
        options_(options),
        a_(random_normal(m * kLayerWidth, kActivationSeed)),
        out_(m * kJoinedRows) {
    std::span<const std::byte> rest = bytes_;
    for (const std::size_t rows : kQkvRows) {
      const std::size_t size = file_bytes(kQkvFormat, rows, kLayerWidth);
      parts_.push_back(Weights::from_bytes(kQkvFormat, rest.first(size), rows, kLayerWidth));
      rest = rest.subspan(size);
    }
  }

  void multiply(QkvCalls calls) {
    if (calls == QkvCalls::joined) return matmul(joined_, a_, m_, out_, {}, options_);
    const std::span<float> out = out_;
    const Output strided{.stride = kJoinedRows};
    const Projection all[] = {{parts_[0], out, strided},
                              {parts_[1], out.subspan(kQkvRows[0]), strided},
                              {parts_[2], out.subspan(kQkvRows[0] + kQkvRows[1]), strided}};
    if (calls == QkvCalls::one) return matmul(all, a_, m_, options_);
    for (const Projection& each : all) matmul(std::span(&each, 1), a_, m_, options_);
  }

  /// Returns the relative error.
  double check(QkvCalls calls) {
    multiply(QkvCalls::joined);
    const Buffer<float> expected = std::exchange(out_, Buffer<float>(out_.size()));
    multiply(calls);
    require(out_ == expected, "the same bits as from one joined matrix");
    return check_product(joined_, a_, m_, out_, options_);
  }

 private:
  std::size_t m_;
  Options options_;
  Buffer<std::byte> bytes_ = random_bytes(kQkvFormat, kJoinedRows, kLayerWidth);
  Weights joined_ = Weights::from_bytes(kQkvFormat, bytes_, kJoinedRows, kLayerWidth);
  std::vector<Weights> parts_;
  Buffer<float> a_;
  Buffer<float> out_;
};

Row qkv_row(const std::string& way, QkvCalls calls, std::size_t m, Mode mode,
            ThreadPool* pool = nullptr) {
  const RowName name{"model", "qkv_" + way, "", mode, {m, kJoinedRows, kLayerWidth}};
  const Cost cost = matmul_cost(kQkvFormat, Activations::int8, name.shape);
  return product_row(name.text(), mode, cost, Isa::automatic, [=] {
    const auto qkv = std::make_shared<Qkv>(
        m, Options{.threads = mode.threads, .activations = Activations::int8, .pool = pool});
    const double error = qkv->check(calls);
    return noting_threads({.loop = repeat([=] { qkv->multiply(calls); }), .error = error}, mode);
  });
}

}  // namespace

void add_engine_rows(Registry& registry) {
  const auto for_each_case = [](const auto& add) {
    for (const std::size_t m : batches_or({1, 32})) {
      for (const int threads : threads_or({1, Mode::kAllThreads})) add(m, Mode{threads});
    }
  };
  using Kernel = std::pair<const char*, Format>;
  for (const Kernel& kernel : {Kernel{"int8_a8", Format::row_int8},
                               {"int4_a8", Format::row_int4},
                               {"q4_0_a8", Format::q4_0}}) {
    for (const LayerSize size : kLayerSizes) {
      for_each_case([&](std::size_t m, Mode mode) {
        registry.add(layer_row(kernel.first, kernel.second, size, m, mode));
      });
    }
  }
  for_each_case([&](std::size_t m, Mode mode) {
    registry.add(qkv_row("three_calls", QkvCalls::three, m, mode));
    registry.add(qkv_row("one_call", QkvCalls::one, m, mode));
#if defined(_OPENMP)
    static OpenMpPool pool;
    if (mode.threads != 1) registry.add(qkv_row("openmp_pool", QkvCalls::one, m, mode, &pool));
#endif
    registry.add(qkv_row("joined", QkvCalls::joined, m, mode));
  });
  for (const Format format : all_formats) {
    registry.add({.name = fmt::format("model/from_bytes_{}/1t_hot/{}x{}", format_name(format),
                                      kLayerWidth, kLayerWidth),
                  .work = {.bytes = file_bytes(format, kLayerWidth, kLayerWidth)},
                  .prepare = [format] { return loading(format); }});
  }
}

}  // namespace qkern::bench
