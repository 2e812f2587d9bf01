#include "suites/engine_rows.hpp"

#include <fmt/format.h>

#include <array>
#include <memory>
#include <utility>
#include <vector>

#include <qkern/matmul.hpp>

#include "suites/model_rows.hpp"
#include "suites/packed_weights.hpp"
#include "workloads/format_rows.hpp"
#include "workloads/sweeps.hpp"

namespace qkern::bench {
namespace {

// A layer of Llama-3.2-1B.
constexpr std::size_t kLayerWidth = 2048;
constexpr std::array<std::size_t, 3> kQkvRows{kLayerWidth, 512, 512};
constexpr std::size_t kJoinedRows = kQkvRows[0] + kQkvRows[1] + kQkvRows[2];
constexpr Format kQkvFormat = Format::q4_k;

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
      : m_(m), options_(options), a_(random_normal(m * kLayerWidth, 2)), out_(m * kJoinedRows) {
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
    return check_product(joined_, a_, out_, options_.activations);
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

Row qkv_row(std::string_view name, QkvCalls calls, std::size_t m, Variant variant) {
  const Shape shape{m, kJoinedRows, kLayerWidth};
  const Work work = matmul_work(kQkvFormat, shape);
  return {.name = fmt::format("model/qkv_{}/{}/{}", name, variant.name(), shape.name()),
          .work = work,
          .floor = roofline(work, Multiplier::int4, variant.machine),
          .clock = variant.clock(),
          .prepare = [=] {
            const auto qkv = std::make_shared<Qkv>(m, variant.options(Activations::int8));
            Workload workload{.loop = repeat([=] { qkv->multiply(calls); }),
                              .error = qkv->check(calls)};
            variant.note_threads(last_product_path().threads, workload);
            return workload;
          }};
}

}  // namespace

void add_loading_rows(Registry& registry) {
  for (const Format format : all_formats) {
    registry.add({.name = fmt::format("model/from_bytes_{}/1t_hot/{}x{}", format_name(format),
                                      kLayerWidth, kLayerWidth),
                  .work = {.bytes = file_bytes(format, kLayerWidth, kLayerWidth)},
                  .prepare = [format] { return loading(format); }});
  }
}

void add_qkv_rows(Registry& registry) {
  for (const std::size_t m : batches_or({1, 32})) {
    for (const Threads threads : threads_or({Threads::one, Threads::all})) {
      const Variant variant{.machine = {.threads = threads}};
      registry.add(qkv_row("three_calls", QkvCalls::three, m, variant));
      registry.add(qkv_row("one_call", QkvCalls::one, m, variant));
      registry.add(qkv_row("joined", QkvCalls::joined, m, variant));
    }
  }
}

}  // namespace qkern::bench
