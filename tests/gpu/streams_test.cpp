// Streams that the application owns, and graphs.
#include <qkern/int8.hpp>

#include "fixture.hpp"
#include "kernels/format_samples.hpp"

namespace qkern::test {
namespace {

using gpu::DeviceBuffer;

class Graphs : public GpuTest {
 protected:
  static constexpr std::size_t kOutputs = 20;
  static constexpr std::size_t kDepth = 256;

  // `call` reads `input` and writes `output`. Replayed on other input, it must do as it would.
  template <class In, class Out, class Call>
  void expect_replayable(DeviceBuffer<In>& input, DeviceBuffer<Out>& output, const Call& call) {
    const auto refill = [&] {
      const std::vector<std::int8_t> values = random_.int8s(input.size());
      gpu::upload(std::vector<In>(values.begin(), values.end()), input.span());
    };
    const gpu::Stream stream;
    refill();
    call(gpu::Launch{&stream});
    const std::vector<Out> warm = output.to_host({&stream});

    refill();
    const gpu::Graph graph(stream,
                           [&] { call(gpu::Launch{.native_stream = stream.native_handle()}); });
    EXPECT_EQ(output.to_host({&stream}), warm) << "capturing ran the call";
    graph.replay();
    const std::vector<Out> replayed = output.to_host({&stream});
    call(gpu::Launch{});
    EXPECT_NE(replayed, warm);
    EXPECT_TRUE(same_bits(replayed, output.to_host()));
  }
};

TEST_F(Graphs, HoldEveryProduct) {
  const gpu::Weights weights(random_weights(Format::q4_0, kOutputs, kDepth, random_));
  const std::vector<float> w = random_.gaussians(kOutputs * kDepth);
  const gpu::MatmulWeights f32(w, kOutputs, kDepth);
  const gpu::Int8Weights int8(Int8Weights::from_f32(w, kOutputs, kDepth));
  for (const std::size_t m : {1U, 6U}) {
    DeviceBuffer<float> a(m * kDepth);
    DeviceBuffer<float> out(m * kOutputs);
    for (const Activations activations : kBothActivations) {
      expect_replayable(
          a, out, [&](gpu::Launch on) { gpu::matmul(weights, a, m, out, {}, activations, on); });
    }
    expect_replayable(a, out, [&](gpu::Launch on) { gpu::matmul(f32, a, m, {}, out, on); });
    DeviceBuffer<std::int8_t> bytes(m * kDepth);
    DeviceBuffer<std::int32_t> sums(m * kOutputs);
    expect_replayable(bytes, sums,
                      [&](gpu::Launch on) { gpu::qgemm_i8(int8, bytes, 1, m, {}, sums, on); });
  }
}

TEST_F(Graphs, HoldTheNormsTheQuantizerAndACopy) {
  DeviceBuffer<float> x(kDepth);
  DeviceBuffer<float> out(kDepth);
  const DeviceBuffer gamma(random_.gaussians(kDepth));
  expect_replayable(x, out,
                    [&](gpu::Launch on) { gpu::layer_norm_rows(x, gamma, gamma, 0, out, on); });
  expect_replayable(x, out, [&](gpu::Launch on) { gpu::copy(x, out.span(), on); });
  DeviceBuffer<std::uint8_t> packed(kDepth / 2);
  DeviceBuffer<float> scale(1);
  expect_replayable(x, out, [&](gpu::Launch on) {
    gpu::quantize_f32_to_int4_async(x, packed, scale, on);
    gpu::dequantize_int4_to_f32(packed, 1, kDepth, out, on);
  });
}

TEST_F(Graphs, SurviveUploadsOnTheDefaultStream) {
  const Weights host = Weights::from_f32(Format::f32, std::vector<float>(32, 2), 1, 32);
  const DeviceBuffer a(std::vector<float>(32, 1));
  DeviceBuffer out(std::vector<float>{0});
  std::optional<gpu::WeightArena> arena;
  std::optional<gpu::Weights> weights;
  const gpu::Stream stream;
  const gpu::Graph graph(stream, [&] {
    weights.emplace(host, &arena.emplace(host.memory_bytes()));
    gpu::matmul(*weights, a, 1, out, {.accumulate = true}, Activations::f32, {&stream});
  });
  graph.replay();
  graph.replay();
  EXPECT_EQ(out.to_host({&stream})[0], 128);
}

TEST_F(Graphs, RefuseACallThatWaitsAndLeaveTheStreamUsable) {
  const DeviceBuffer value(std::vector{3.0F});
  const gpu::Stream stream;
  EXPECT_THROW(gpu::Graph(stream, [&] { stream.synchronize(); }), gpu::Error);
  EXPECT_EQ(value.to_host({&stream})[0], 3);
}

using NativeStream = GpuTest;

TEST_F(NativeStream, IsRefusedBesideAStream) {
  const gpu::Stream stream;
  const gpu::Launch both{.stream = &stream, .native_stream = stream.native_handle()};
  EXPECT_TRUE(
      is_refused([&] { gpu::Event().record(both); }, {"both a stream and a native_stream"}));
}

}  // namespace
}  // namespace qkern::test
