// Runs a grid of GPU threads on the CPU: one block at a time, one fiber for each thread.
#pragma once

#include <cstdint>
#include <functional>

namespace qkern::gpu::emulator {

// The emulated device, read from the environment once.
struct Model {
  unsigned wavefront;        // QKERN_EMULATOR_WAVEFRONT: 32 or 64, the default
  bool faulty_matrix_cores;  // QKERN_EMULATOR_FAULTY_MFMA=1 transposes every MFMA result
};

// Null if the environment asks for a wavefront that does not exist.
const Model* model();

struct Index {
  unsigned x;
};

// What the running thread sees. The scheduler rewrites it at every switch.
struct Registers {
  Index thread;
  Index block;
  Index block_size;
  Index grid_size;
  unsigned wavefront;
};

inline Registers registers;

// Returns false if the lanes of a wavefront went separate ways around a cross-lane operation.
bool run_grid(unsigned blocks, unsigned threads, const std::function<void()>& kernel);

// run_grid, with a failure left for hipGetLastError.
void launch(unsigned blocks, unsigned threads, const std::function<void()>& kernel);

// The rest is called from inside a kernel.

void block_barrier();

struct Operands {
  std::uint64_t a;
  std::uint64_t b;
};

// Waits for the whole wavefront, and returns what each of its lanes passed.
const Operands* exchange(Operands own);

}  // namespace qkern::gpu::emulator
