// ONNX Runtime's MatMulInteger, MatMulNBits and LayerNormalization, each as a one-node model.
#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <type_traits>

#include "groups/versus/adapters/adapter.hpp"
#include "groups/versus/adapters/problems.hpp"
#include "groups/versus/peers.hpp"
#include "workloads/core_workloads.hpp"

namespace qkern::bench::versus {
namespace {

using Dims = std::vector<std::int64_t>;

Dims dims(auto... sizes) {
  return {static_cast<std::int64_t>(sizes)...};
}

Ort::Env& environment() {
  static Ort::Env env = [] {
    Ort::Env made(ORT_LOGGING_LEVEL_ERROR, "qkern-bench");
    made.DisableTelemetryEvents();
    return made;
  }();
  return env;
}

template <class T>
Ort::Value view(const void* values, const Dims& shape) {
  const auto cpu = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  return Ort::Value::CreateTensor(cpu, static_cast<T*>(const_cast<void*>(values)),
                                  static_cast<std::size_t>(shape[0] * shape[1]), shape.data(),
                                  shape.size());
}

std::vector<Ort::ValueInfo> declare(const char* name, const Ort::Value& value) {
  const auto tensor = value.GetTensorTypeAndShapeInfo();
  std::vector<Ort::ValueInfo> declared;
  declared.emplace_back(name, Ort::TypeInfo::CreateTensorInfo(tensor.GetConst()).GetConst());
  return declared;
}

// One operator whose inputs after the first are constants, so that the session prepacks them.
class OneNodeModel {
 public:
  OneNodeModel(std::string op, std::string domain)
      : op_(std::move(op)), domain_(std::move(domain)) {}

  template <class T>
  void add_constant(const Buffer<T>& values, const Dims& shape) {
    const Ort::AllocatorWithDefaultOptions allocator;
    auto tensor = Ort::Value::CreateTensor<T>(allocator, shape.data(), shape.size());
    std::copy(values.begin(), values.end(), tensor.template GetTensorMutableData<T>());
    inputs_.push_back("constant" + std::to_string(inputs_.size()));
    graph_.AddInitializer(inputs_.back(), tensor, /*data_is_external=*/false);
  }

  void add_integer(const char* name, std::size_t value) {
    const auto wide = static_cast<std::int64_t>(value);
    attributes_.emplace_back(name, &wide, 1, ORT_OP_ATTR_INT);
  }

  void add_float(const char* name, float value) {
    attributes_.emplace_back(name, &value, 1, ORT_OP_ATTR_FLOAT);
  }

  Ort::Session load(const Ort::Value& in, const Ort::Value& out, int threads) {
    auto inputs = declare("in", in);
    auto outputs = declare("out", out);
    graph_.SetInputs(inputs);
    graph_.SetOutputs(outputs);
    Ort::Node node(op_, domain_, "node", inputs_, {"out"}, attributes_);
    graph_.AddNode(node);
    Ort::Model model({{"", 21}, {"com.microsoft", 1}});
    model.AddGraph(graph_);

    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(threads).SetInterOpNumThreads(1);
    options.SetGraphOptimizationLevel(ORT_ENABLE_ALL);
    return {environment(), model, options};
  }

 private:
  std::string op_;
  std::string domain_;
  Ort::Graph graph_;
  std::vector<std::string> inputs_{"in"};
  std::vector<Ort::OpAttr> attributes_;
};

// Input and output stay bound, so a run neither allocates nor copies them.
template <class In, class Out>
class OneNodeSession {
 public:
  void run(const void* in, void* out) {
    if (std::exchange(in_, in) != in) binding_.BindInput("in", view<In>(in, in_shape_));
    if (std::exchange(out_, out) != out) binding_.BindOutput("out", view<Out>(out, out_shape_));
    session_.Run(options_, binding_);
  }

 protected:
  OneNodeSession(OneNodeModel model, const qkern_problem& problem, std::size_t in_width)
      : in_shape_(dims(problem.m, in_width)),
        out_shape_(dims(problem.m, problem.n)),
        // Only their types and shapes are read.
        session_(model.load(view<In>(&problem, in_shape_), view<Out>(&problem, out_shape_),
                            problem.threads)),
        binding_(session_) {}

 private:
  Dims in_shape_;
  Dims out_shape_;
  Ort::Session session_;
  Ort::IoBinding binding_;
  Ort::RunOptions options_;
  const void* in_ = nullptr;
  void* out_ = nullptr;
};

// Unsigned weights take the exact kernel. Signed ones take a faster one, which saturates on x86
// without VNNI.
template <class Weight>
struct MatMulInteger : OneNodeSession<std::uint8_t, std::int32_t>, Takes<kInt8Problem> {
  explicit MatMulInteger(const qkern_problem& problem)
      : OneNodeSession(model_of(problem), problem, problem.k) {}

  static OneNodeModel model_of(const qkern_problem& problem) {
    constexpr int kZeroPoint = std::is_signed_v<Weight> ? 0 : 128;
    constexpr std::size_t kStrip = 16;  // rows read together, so that the transpose stays in cache
    const auto* weights = static_cast<const std::int8_t*>(problem.weights);
    Buffer<Weight> transposed(problem.k * problem.n);
    for (std::size_t first = 0; first < problem.n; first += kStrip) {
      for (std::size_t p = 0; p < problem.k; ++p) {
        for (std::size_t j = first; j < std::min(first + kStrip, problem.n); ++j) {
          transposed[p * problem.n + j] =
              static_cast<Weight>(weights[j * problem.k + p] + kZeroPoint);
        }
      }
    }
    OneNodeModel model("MatMulInteger", "");
    model.add_constant(transposed, dims(problem.k, problem.n));
    model.add_constant(Buffer<std::uint8_t>{128}, {});
    model.add_constant(Buffer<Weight>{kZeroPoint}, {});
    return model;
  }
};

// For Q4_0 and Q8_0. Accuracy level 1 computes in f32; level 4 quantizes the activations to int8.
template <std::size_t kAccuracyLevel>
struct MatMulNBits : OneNodeSession<float, float> {
  static constexpr std::size_t kDepth = 32;

  static bool accepts(const qkern_problem& problem) {
    return parse_format(problem.format) == Format::q4_0 ||
           parse_format(problem.format) == Format::q8_0;
  }

  explicit MatMulNBits(const qkern_problem& problem)
      : OneNodeSession(model_of(problem), problem, problem.k) {}

  static OneNodeModel model_of(const qkern_problem& problem) {
    const std::size_t blocks = problem.k / kDepth;
    const std::size_t code_bytes = problem.weight_bytes / (problem.n * blocks) - 2;
    Buffer<std::uint8_t> codes;
    Buffer<float> scales;
    const auto* block = static_cast<const std::uint8_t*>(problem.weights);
    for (; scales.size() < problem.n * blocks; block += 2 + code_bytes) {
      scales.push_back(half_at(block));
      const auto nibble = [&](std::size_t i) { return block[2 + i % 16] >> 4 * (i / 16) & 15; };
      for (std::size_t i = 0; i < code_bytes; ++i) {
        codes.push_back(static_cast<std::uint8_t>(
            code_bytes == kDepth ? block[2 + i] + 128 : nibble(2 * i) | nibble(2 * i + 1) << 4));
      }
    }
    OneNodeModel model("MatMulNBits", "com.microsoft");
    model.add_constant(codes, dims(problem.n, blocks, code_bytes));
    model.add_constant(scales, dims(problem.n, blocks));
    model.add_integer("K", problem.k);
    model.add_integer("N", problem.n);
    model.add_integer("bits", 8 * code_bytes / kDepth);
    model.add_integer("block_size", kDepth);
    model.add_integer("accuracy_level", kAccuracyLevel);
    return model;
  }
};

struct LayerNormalization : OneNodeSession<float, float>, Takes<kNormProblem> {
  explicit LayerNormalization(const qkern_problem& problem)
      : OneNodeSession(model_of(problem), problem, problem.n) {}

  static OneNodeModel model_of(const qkern_problem& problem) {
    OneNodeModel model("LayerNormalization", "");
    const auto* gamma = static_cast<const float*>(problem.weights);
    for (const float* values : {gamma, gamma + problem.n}) {
      model.add_constant(Buffer<float>(values, values + problem.n), dims(problem.n));
    }
    model.add_float("epsilon", kNormEps);
    return model;
  }
};

using Exports = Kernels<MatMulInteger<std::uint8_t>, MatMulInteger<std::int8_t>, MatMulNBits<4>,
                        MatMulNBits<1>, LayerNormalization>;

}  // namespace

Plugin start_onnxruntime() {
  return Plugin::from_exports(
      "ONNX Runtime",
      [](size_t* count) {
        return Exports::list({"ort_u8u8", "ort_u8s8", "ort_nbits", "ort_nbits_f32", "ort"}, count);
      },
      [] { return Exports::about(Ort::GetVersionString()); });
}

}  // namespace qkern::bench::versus
