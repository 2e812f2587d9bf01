// Buffers, the arena, streams and errors.
#include <thread>

#include <qkern/int8.hpp>
#include <qkern/weights.hpp>

#include "fixture.hpp"

// Null unless the program runs under AddressSanitizer.
extern "C" [[gnu::weak]] void __asan_init();

namespace qkern::test {
namespace {

using gpu::DeviceBuffer;
using Runtime = GpuTest;

TEST_F(Runtime, BuffersCopyAndMove) {
  const std::vector<float> values = random_.gaussians(100);
  DeviceBuffer first(values);
  DeviceBuffer<float> second(100);
  gpu::copy(first, second.span());
  const DeviceBuffer<float> moved = std::move(second);
  EXPECT_EQ(moved.to_host(), values);
  EXPECT_TRUE(is_refused([&] { gpu::upload(values, first.span().subspan(0, 99)); },
                         {"upload", "99", "100"}));
  EXPECT_TRUE(is_refused([&] { gpu::copy(first, first.span()); }, {"to (", "overlaps from"}));
  EXPECT_TRUE(is_refused([&] { first.span().subspan(60, 41); }, {"subspan", "100"}));
}

// NOLINTBEGIN(bugprone-use-after-move)
TEST_F(Runtime, WhatWasMovedFromIsEmptyOrRefused) {
  gpu::Int8Weights weights(Int8Weights::from_f32(random_.gaussians(6), 2, 3));
  const gpu::Int8Weights moved = std::move(weights);
  EXPECT_EQ(moved.rows(), 2U);
  EXPECT_EQ(weights.rows(), 0U);
  EXPECT_EQ(weights.memory_bytes(), 0U);

  gpu::Event event;
  const gpu::Event taken = std::move(event);
  EXPECT_TRUE(is_refused([&] { event.record(); }, {"moved from"}));
  EXPECT_TRUE(is_refused([&] { taken.seconds_since(event); }, {"moved from"}));

  gpu::Stream stream;
  const gpu::Stream successor = std::move(stream);
  DeviceBuffer x(std::vector{1.0F});
  EXPECT_EQ(x.to_host({&successor})[0], 1);
  EXPECT_TRUE(is_refused([&] { stream.synchronize(); }, {"gpu::Stream", "moved from"}));
  EXPECT_TRUE(is_refused([&] { static_cast<void>(x.to_host({&stream})); }, {"moved from"}));
}
// NOLINTEND(bugprone-use-after-move)

TEST_F(Runtime, AFailedCallIsNamedAndDoesNotSpoilTheNext) {
  try {
    const DeviceBuffer<char> petabyte(std::size_t{1} << 50);
    ADD_FAILURE() << "nothing was thrown";
  } catch (const gpu::Error& error) {
    EXPECT_NE(std::string(error.what()).find("Malloc of 1125899906842624 bytes failed"),
              std::string::npos)
        << error.what();
  }
  EXPECT_TRUE(is_refused([] { DeviceBuffer<float>(SIZE_MAX / 2); }, {"overflows"}));
  DeviceBuffer x(std::vector{-3.0F});
  gpu::rms_norm_rows(x, DeviceBuffer(std::vector{2.0F}), 0, x);
  EXPECT_FLOAT_EQ(x.to_host()[0], -2);
}

TEST_F(Runtime, TheArenaAlignsZeroesAndRefusesWhatDoesNotFit) {
  gpu::WeightArena arena(200);
  EXPECT_EQ(arena.capacity(), 256U);
  const auto bytes = arena.alloc_i8(1).value();
  const auto floats = arena.alloc_f32(17).value();
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(floats.data()) % 64, 0U);
  EXPECT_EQ(arena.offset(), 192U);
  std::vector<float> values(17, 1);
  gpu::download(floats, values);
  EXPECT_EQ(values, std::vector<float>(17, 0));

  EXPECT_FALSE(arena.alloc_i32(17));
  EXPECT_FALSE(arena.alloc_f32(SIZE_MAX));
  EXPECT_EQ(arena.remaining(), 64U);

  gpu::WeightArena moved = std::move(arena);
  moved.reset();
  EXPECT_EQ(moved.alloc_i8(256).value().data(), bytes.data());
  EXPECT_TRUE(is_refused([] { gpu::WeightArena{SIZE_MAX}; }, {"overflows"}));
}

TEST(Devices, WeightsAreRefusedWhereTheyDoNotLive) {
  if (gpu::unavailable_reason() || gpu::device_count() < 2) GTEST_SKIP() << "needs two devices";
  const std::vector<float> w(32, 1);
  const Weights host = Weights::from_f32(Format::f32, w, 1, 32);
  gpu::set_current_device(1);
  gpu::WeightArena arena(4096);
  const gpu::Weights any_format(host);
  const gpu::Int8Weights int8(Int8Weights::from_f32(w, 1, 32));
  const gpu::MatmulWeights f32(w, 1, 32);
  EXPECT_EQ(any_format.device(), 1);
  std::jthread([] { EXPECT_EQ(gpu::current_device(), 0); }).join();

  gpu::set_current_device(0);
  const DeviceBuffer a(w);
  DeviceBuffer<float> out(1);
  const std::initializer_list<std::string_view> kWords = {"on device 1", "current device is 0"};
  EXPECT_TRUE(is_refused([&] { gpu::matmul(any_format, a, 1, out); }, kWords));
  EXPECT_TRUE(is_refused([&] { gpu::int8_gemm(int8, a, 1, 1, out); }, kWords));
  EXPECT_TRUE(is_refused([&] { gpu::matmul(f32, a, 1, {}, out); }, kWords));
  EXPECT_TRUE(is_refused([&] { gpu::Weights(host, &arena); }, kWords));
  EXPECT_THROW(gpu::set_current_device(gpu::device_count()), gpu::Error);
}

TEST(Devices, AStreamIsRefusedWhereItWasNotMade) {
  if (gpu::unavailable_reason() || gpu::device_count() < 2) GTEST_SKIP() << "needs two devices";
  gpu::set_current_device(1);
  const gpu::Stream stream;
  EXPECT_EQ(stream.device(), 1);

  gpu::set_current_device(0);
  const std::vector<float> ones(32, 1);
  const gpu::Weights weights(Weights::from_f32(Format::q8_0, ones, 1, 32));
  const DeviceBuffer a(ones);
  DeviceBuffer<float> out(1);
  const std::initializer_list<std::string_view> kWords = {"stream is on device 1", "device is 0"};
  for (const Activations activations : {Activations::f32, Activations::int8}) {
    EXPECT_TRUE(
        is_refused([&] { gpu::matmul(weights, a, 1, out, {}, activations, {&stream}); }, kWords));
  }
  EXPECT_TRUE(is_refused([&] { gpu::Event().record({&stream}); }, kWords));
  stream.synchronize();  // waiting queues nothing, so any device may be current
}

TEST(EmulatorDeathTest, AddressSanitizerCatchesAKernelThatOverruns) {
  if (!__asan_init || gpu::backend() != gpu::Backend::emulator) GTEST_SKIP() << "not sanitized";
  const DeviceBuffer packed(std::vector<std::uint8_t>(4));
  DeviceBuffer<float> seven(7);
  EXPECT_DEATH(gpu::dequantize_int4_to_f32(packed, 1, 8, gpu::DeviceSpan(seven.data(), 8)),
               "heap-buffer-overflow");
}

TEST_F(Runtime, ThreadsRunOnStreamsOfTheirOwn) {
  const ProductCase c{9, 40, 50};
  const std::vector<float> w = random_.gaussians(c.n * c.k);
  const gpu::MatmulWeights weights(w, c.n, c.k);
  std::vector<std::jthread> threads;
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    threads.emplace_back([&, seed] {
      const std::vector<float> x = Random(seed).gaussians(c.m * c.k);
      const DeviceBuffer input(x);
      DeviceBuffer<float> y(c.m * c.n);
      const gpu::Stream stream;
      gpu::Event start;
      gpu::Event stop;
      start.record({&stream});
      gpu::matmul(weights, input, c.m, {}, y, {&stream});
      stop.record({&stream});
      stream.synchronize();
      EXPECT_GT(stop.seconds_since(start), 0);
      EXPECT_LE(relative_l2_error(y.to_host({&stream}), double_product(c, x, w)), 1e-5);
    });
  }
}

}  // namespace
}  // namespace qkern::test
