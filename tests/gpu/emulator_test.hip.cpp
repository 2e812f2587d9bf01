// The emulator must show the mistakes that it is there to catch.
#include <gtest/gtest.h>

#include <numeric>
#include <vector>

#include <qkern/gpu/formats.hpp>
#include <qkern/weights.hpp>

#include "kernels/grid.hpp"

namespace qkern::gpu::kernels {
namespace {

__global__ void reverse(int* values, bool with_barrier) {
  __shared__ int staged[kThreads];
  staged[threadIdx.x] = values[threadIdx.x];
  if (with_barrier) __syncthreads();
  values[threadIdx.x] = staged[kThreads - 1 - threadIdx.x];
}

__global__ void shuffle_in_odd_lanes(int* values) {
  if (threadIdx.x % 2 == 1) values[threadIdx.x] = __shfl_xor(1, 1);
}

__global__ void count_lanes(int* values) {
  values[threadIdx.x] = wave_reduce(1);
}

TEST(Emulator, ShowsAMissingBarrier) {
  for (const bool with_barrier : {true, false}) {
    std::vector<int> values(kThreads);
    std::iota(values.begin(), values.end(), with_barrier ? 0 : 1000);
    const std::vector<int> reversed(values.rbegin(), values.rend());
    queue("reverse", reverse, 1, {}, values.data(), with_barrier);
    EXPECT_EQ(values == reversed, with_barrier);
  }
}

TEST(Emulator, FailsALaunchWhoseLanesDivergeAroundAShuffle) {
  std::vector<int> values(kThreads);
  try {
    queue("shuffle_in_odd_lanes", shuffle_in_odd_lanes, 1, {}, values.data());
    ADD_FAILURE() << "nothing was thrown";
  } catch (const Error& error) {
    EXPECT_NE(std::string(error.what()).find("shuffle_in_odd_lanes failed"), std::string::npos);
  }
}

TEST(Emulator, ShowsAMissingWaitForAStream) {
  std::vector<int> values(kThreads);
  const Stream stream;
  queue("count_lanes", count_lanes, 1, {&stream}, values.data());
  EXPECT_EQ(values[0], 0);
  stream.synchronize();
  EXPECT_EQ(values[0], device_info().wavefront);
}

TEST(Emulator, HasTheWavefrontThatTheEnvironmentAsksFor) {
  const char* asked = std::getenv("QKERN_EMULATOR_WAVEFRONT");
  const int wavefront = asked ? std::stoi(asked) : 64;
  std::vector<int> values(kThreads);
  queue("count_lanes", count_lanes, 1, {}, values.data());
  EXPECT_EQ(values, std::vector<int>(kThreads, wavefront));
  EXPECT_EQ(device_info().matrix_cores, wavefront == 64);
}

TEST(Devices, EachHasItsOwnProperties) {
  if (device_count() == 1) GTEST_SKIP() << "needs QKERN_EMULATOR_DEVICES";
  std::string names;
  for (int device = 0; device < device_count(); ++device) {
    set_current_device(device);
    names += (device == 0 ? "" : ",") + device_info().architecture;
    std::vector<int> values(kThreads);
    queue("count_lanes", count_lanes, 1, {}, values.data());
    EXPECT_EQ(values[0], device_info().wavefront);
    EXPECT_TRUE(device_info().matrix_cores);
  }
  set_current_device(0);
  EXPECT_STREQ(names.c_str(), std::getenv("QKERN_EMULATOR_DEVICES"));
}

TEST(Launches, AnErrorThatTheApplicationHandledStaysItsOwn) {
  void* memory = nullptr;
  ASSERT_EQ(hipMalloc(&memory, SIZE_MAX), hipErrorOutOfMemory);
  std::vector<int> values(kThreads);
  EXPECT_NO_THROW(queue("count_lanes", count_lanes, 1, {}, values.data()));
  EXPECT_EQ(hipGetLastError(), hipErrorOutOfMemory);
}

TEST(Launches, ThePerThreadStreamIsRefused) {
  EXPECT_THROW(Event().record({.native_stream = hipStreamPerThread}), std::invalid_argument);
}

// The blocks and the threads of the last kernel of a product in Q8_0.
std::pair<unsigned, unsigned> grid_of(std::size_t m, std::size_t n, std::size_t k) {
  const std::vector<float> ones(std::max(m, n) * k, 1);
  DeviceBuffer<float> out(m * n);
  matmul(Weights(qkern::Weights::from_f32(Format::q8_0, ones, n, k)), DeviceBuffer(ones), m, out,
         {}, Activations::int8);
  return {gridDim.x, blockDim.x};
}

TEST(Launches, AGemvHasOnlyTheWavefrontsThatItsDepthKeepsBusy) {
  const bool wave32 = device_info().wavefront == 32;
  EXPECT_EQ(grid_of(1, 32, 576), std::pair(2U, wave32 ? 96U : 128U));    // 18 teams
  EXPECT_EQ(grid_of(1, 32, 2304), std::pair(2U, wave32 ? 160U : 192U));  // 36, twice
  EXPECT_EQ(grid_of(1, 32, 4096), std::pair(2U, 256U));
}

TEST(Launches, AShortBatchGetsFourTimesTheBlocks) {
  EXPECT_EQ(grid_of(64, 128, 32).first, 4U);
  EXPECT_EQ(grid_of(64, 256, 32).first, 2U);
}

static_assert(matrix_instruction_of("sm_75") == MatrixInstruction::none);
static_assert(matrix_instruction_of("sm_120") == MatrixInstruction::mma_k32);

}  // namespace
}  // namespace qkern::gpu::kernels
