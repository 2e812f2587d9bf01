// ONNX Runtime's MatMulInteger, MatMulNBits and LayerNormalization, each as a one-node model.
#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <type_traits>

#include "peers/fairness.hpp"
#include "peers/peer.hpp"

namespace qkern::bench::versus {
namespace {

Ort::Env& environment() {
  static Ort::Env env = [] {
    Ort::Env made(ORT_LOGGING_LEVEL_ERROR, "qkern-bench");
    made.DisableTelemetryEvents();
    return made;
  }();
  return env;
}

template <class T>
Ort::Value view(const Buffer<T>& values, const Dims& shape) {
  const auto cpu = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  return Ort::Value::CreateTensor(cpu, const_cast<T*>(values.data()), values.size(), shape.data(),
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

// Input and output are bound once, so a run neither allocates nor copies them.
template <class In, class Out>
class SessionRunner final : public Runner {
 public:
  SessionRunner(OneNodeModel& model, const Problem& problem, Buffer<In> in, int threads)
      : cols_(problem.n),
        in_(std::move(in)),
        out_(problem.m * problem.n),
        in_tensor_(view(in_, dims(problem.m, in_.size() / problem.m))),
        out_tensor_(view(out_, dims(problem.m, problem.n))),
        session_(model.load(in_tensor_, out_tensor_, threads)),
        binding_(session_) {
    binding_.BindInput("in", in_tensor_);
    binding_.BindOutput("out", out_tensor_);
  }

  void run() override { session_.Run(options_, binding_); }
  double output(std::size_t row, std::size_t col) const override { return out_[row * cols_ + col]; }

 private:
  std::size_t cols_;
  Buffer<In> in_;
  Buffer<Out> out_;
  Ort::Value in_tensor_;
  Ort::Value out_tensor_;
  Ort::Session session_;
  Ort::IoBinding binding_;
  Ort::RunOptions options_;
};

// Unsigned weights take the exact kernel. Signed ones take a faster one, which saturates on x86
// without VNNI.
template <class Weight>
std::unique_ptr<Runner> matmul_integer(const Problem& problem, int threads) {
  constexpr int kZeroPoint = std::is_signed_v<Weight> ? 0 : 128;
  constexpr std::size_t kStrip = 16;  // rows read together, so that the transpose stays in cache
  Buffer<Weight> transposed(problem.k * problem.n);
  for (std::size_t first = 0; first < problem.n; first += kStrip) {
    for (std::size_t p = 0; p < problem.k; ++p) {
      for (std::size_t j = first; j < std::min(first + kStrip, problem.n); ++j) {
        transposed[p * problem.n + j] =
            static_cast<Weight>(problem.w_i8[j * problem.k + p] + kZeroPoint);
      }
    }
  }
  OneNodeModel model("MatMulInteger", "");
  model.add_constant(transposed, dims(problem.k, problem.n));
  model.add_constant(Buffer<std::uint8_t>{128}, {});
  model.add_constant(Buffer<Weight>{kZeroPoint}, {});
  return std::make_unique<SessionRunner<std::uint8_t, std::int32_t>>(
      model, problem, offset_by_128(problem.a_i8), threads);
}

// Accuracy level 1 computes in f32; level 4 quantizes the activations to int8.
template <std::size_t kAccuracyLevel>
std::unique_ptr<Runner> matmul_nbits(const Problem& problem, int threads) {
  Buffer<std::uint8_t> nibbles;
  Buffer<float> scales;
  nibbles.reserve(problem.n * problem.k / 2);
  for (const Q4Block& block : problem.w_q4) {
    scales.push_back(block.scale());
    for (std::size_t i = 0; i < Q4Block::kValues; i += 2) {
      nibbles.push_back(static_cast<std::uint8_t>(block.nibble(i) | block.nibble(i + 1) << 4));
    }
  }
  const std::size_t blocks = problem.k / Q4Block::kValues;
  OneNodeModel model("MatMulNBits", "com.microsoft");
  model.add_constant(nibbles, dims(problem.n, blocks, Q4Block::kValues / 2));
  model.add_constant(scales, dims(problem.n, blocks));
  model.add_integer("K", problem.k);
  model.add_integer("N", problem.n);
  model.add_integer("bits", 4);
  model.add_integer("block_size", Q4Block::kValues);
  model.add_integer("accuracy_level", kAccuracyLevel);
  return std::make_unique<SessionRunner<float, float>>(model, problem, problem.a_f32, threads);
}

std::unique_ptr<Runner> layer_normalization(const Problem& problem, int threads) {
  OneNodeModel model("LayerNormalization", "");
  model.add_constant(problem.gamma, dims(problem.n));
  model.add_constant(problem.beta, dims(problem.n));
  model.add_float("epsilon", kNormEps);
  return std::make_unique<SessionRunner<float, float>>(model, problem, problem.a_f32, threads);
}

}  // namespace

Linked start_onnxruntime(Isa isa) {
  return {Ort::GetVersionString() + unlimited_note(isa),
          {matmul_integer<std::uint8_t>, matmul_integer<std::int8_t>, matmul_nbits<4>,
           matmul_nbits<1>, layer_normalization}};
}

}  // namespace qkern::bench::versus
