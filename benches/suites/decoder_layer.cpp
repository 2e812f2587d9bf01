#include "suites/decoder_layer.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include <qkern/arena.hpp>
#include <qkern/norm.hpp>

#include "harness/free_memory.hpp"
#include "suites/last_built.hpp"
#include "suites/model_rows.hpp"
#include "suites/packed_weights.hpp"
#include "workloads/sweeps.hpp"

namespace qkern::bench {
namespace {

struct LayerSize {
  std::size_t hidden;
  std::size_t key_value;
  std::size_t ffn;
};

// A layer of a model of half a billion weights, which a last-level cache can hold, and one of a
// model of seven billion, which few can.
constexpr std::array<LayerSize, 2> kLayerSizes{{{896, 128, 4864}, {4096, 4096, 11008}}};

enum Role : std::size_t { kQuery, kKey, kValue, kOutput, kGate, kUp, kDown, kRoles };

std::array<Shape, kRoles> shapes_of(LayerSize size, std::size_t m) {
  const Shape square{m, size.hidden, size.hidden};
  const Shape key_value{m, size.key_value, size.hidden};
  const Shape widening{m, size.ffn, size.hidden};
  return {square, key_value, key_value, square, widening, widening, {m, size.hidden, size.ffn}};
}

template <class Weights>
struct LayerWeights {
  static std::size_t arena_bytes(LayerSize size) {
    constexpr std::size_t kAlignmentSlack = 256;
    std::size_t bytes = 0;
    for (const Shape shape : shapes_of(size, 1)) {
      bytes += Weights::bytes_needed(shape.n, shape.k) + kAlignmentSlack;
    }
    return bytes;
  }

  explicit LayerWeights(LayerSize size)
      : arena(arena_bytes(size)), gamma(random_uniform(size.hidden, 1, 0.5F, 1.5F)) {
    matrices.reserve(kRoles);
    for (const Shape shape : shapes_of(size, 1)) {
      const float deviation = 1 / std::sqrt(static_cast<float>(shape.k));
      const auto values = random_normal(shape.n * shape.k, 2 + matrices.size(), deviation);
      matrices.push_back(verified_weights<Weights>(values, shape.n, shape.k, {}, arena.resource()));
    }
  }

  WeightArena arena;
  Buffer<float> gamma;
  std::vector<Weights> matrices;
};

// Attention and the activation function are not qkern's, so the query stands in for the result of
// the first and the up projection for that of the second.
template <class Weights>
class Layer {
 public:
  Layer(LayerSize size, std::size_t m, Options options)
      : weights_(last_built(std::to_string(size.hidden),
                            [size] { return LayerWeights<Weights>(size); })),
        options_(options),
        input_(random_normal(m * size.hidden, 1)),
        attention_input_(input_.size()),
        ffn_input_(input_.size()) {
    for (const Shape shape : shapes_of(size, m)) outputs_.emplace_back(m * shape.n);
  }

  void operator()() {
    rms_norm_rows(input_, weights_->gamma, kNormEps, attention_input_, options_);
    for (const Role role : {kQuery, kKey, kValue, kOutput}) project(role);
    rms_norm_rows(outputs_[kOutput], weights_->gamma, kNormEps, ffn_input_, options_);
    for (const Role role : {kGate, kUp, kDown}) project(role);
  }

  // Checks each stage against its own input, and returns the largest relative error.
  [[nodiscard]] double check() const {
    double error =
        std::max(check_norm(input_, weights_->gamma, {}, kNormEps, attention_input_),
                 check_norm(outputs_[kOutput], weights_->gamma, {}, kNormEps, ffn_input_));
    for (std::size_t stage = 0; stage < kRoles; ++stage) {
      error = std::max(error, check_product(weights_->matrices[stage], input_of(stage),
                                            outputs_[stage], options_.activations));
    }
    return error;
  }

 private:
  [[nodiscard]] const Buffer<float>& input_of(std::size_t role) const {
    if (role == kOutput) return outputs_[kQuery];
    if (role == kDown) return outputs_[kUp];
    return role < kOutput ? attention_input_ : ffn_input_;
  }

  void project(Role role) {
    multiply(weights_->matrices[role], input_of(role), outputs_[role], options_);
  }

  std::shared_ptr<const LayerWeights<Weights>> weights_;
  Options options_;
  Buffer<float> input_;
  Buffer<float> attention_input_;
  Buffer<float> ffn_input_;
  std::vector<Buffer<float>> outputs_;
};

template <class Weights>
Row layer_row(std::string_view kernel, LayerSize size, std::size_t m, Variant variant) {
  Work work;
  for (const Shape shape : shapes_of(size, m)) {
    work.operations += shape.operations();
    work.bytes += product_work<Weights>(shape).bytes;
  }
  return {.name = fmt::format("model/decoder_layer_{}/{}/{}", kernel, variant.name(),
                              Shape{m, size.ffn, size.hidden}.name()),
          .work = work,
          .floor = roofline(work, multiplier_of<Weights>(Activations::int8), variant.machine),
          .clock = variant.clock(),
          .prepare = [=] {
            return_free_memory();
            Layer<Weights> layer(size, m, variant.options(Activations::int8));
            layer();
            const double error = layer.check();
            Workload workload{.loop = repeat(std::move(layer)), .error = error};
            variant.note_threads(last_product_path().threads, workload);
            return workload;
          }};
}

template <class Weights>
void add_layer_rows(Registry& registry, std::string_view kernel) {
  for (const LayerSize size : kLayerSizes) {
    for (const std::size_t m : batches_or({1, 32})) {
      for (const Threads threads : threads_or({Threads::one, Threads::all})) {
        registry.add(layer_row<Weights>(kernel, size, m, {.machine = {.threads = threads}}));
      }
    }
  }
}

}  // namespace

void add_decoder_layer_rows(Registry& registry) {
  add_layer_rows<Int8Weights>(registry, "int8_a8");
  add_layer_rows<Int4Weights>(registry, "int4_a8");
  add_layer_rows<BlockInt4Weights>(registry, "q4_0_a8");
}

}  // namespace qkern::bench
