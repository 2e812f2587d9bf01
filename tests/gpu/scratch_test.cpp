// The memory that a stream keeps for its quantized activations.
#include "host/scratch.hpp"

#include <future>
#include <set>

#include "fixture.hpp"

namespace qkern::test {
namespace {

using StreamScratch = GpuTest;

TEST_F(StreamScratch, DoublesAndKeepsWhatQueuedKernelsMayRead) {
  const gpu::Stream stream;
  const gpu::DeviceSpan first(gpu::Scratch(64, {&stream}).data(), 64);
  const std::vector written(64, std::byte{7});
  gpu::upload(written, first);

  std::set<const std::byte*> allocations;
  for (std::size_t bytes = 64; bytes <= 1024; ++bytes) {
    allocations.insert(gpu::Scratch(bytes, {&stream}).data());
  }
  EXPECT_EQ(allocations.size(), 5U);
  std::vector<std::byte> read(64);
  gpu::download(first, read);
  EXPECT_EQ(read, written);
}

TEST_F(StreamScratch, OfANativeStreamStaysUntilItIsReleased) {
  const gpu::Stream owner;
  const gpu::Launch launch{.native_stream = owner.native_handle()};
  const std::byte* const large = gpu::Scratch(1024, launch).data();
  EXPECT_NE(gpu::Scratch(1024, {}).data(), large);
  EXPECT_EQ(gpu::Scratch(64, launch).data(), large);

  gpu::release_stream_memory(owner.native_handle());
  const std::byte* const small = gpu::Scratch(64, launch).data();
  EXPECT_NE(gpu::Scratch(1024, launch).data(), small) << "the large one is still there";
}

TEST_F(StreamScratch, DoesNotHoldUpAnotherStream) {
  std::future<void> other;  // outlives `held`, so that a failure does not hang
  const gpu::Scratch held(64, {});
  other = std::async(std::launch::async, [] {
    const gpu::Stream stream;
    const gpu::Scratch own(64, {&stream});
  });
  EXPECT_EQ(other.wait_for(std::chrono::seconds(30)), std::future_status::ready);
}

}  // namespace
}  // namespace qkern::test
