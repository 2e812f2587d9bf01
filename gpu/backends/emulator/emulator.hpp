// Runs a grid of GPU threads on the CPU: one block at a time, one fiber for each thread.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "kernels/fragments.hpp"

namespace qkern::gpu::emulator {

struct Device {
  std::string architecture;
  unsigned wavefront;
  kernels::MatrixInstruction matrix_instruction;
};

// The emulated machine, read from the environment once.
struct Model {
  std::vector<Device> devices;
  bool faulty_matrix_cores;  // neighbouring rows of every result change places
};

// Null if the environment asks for a device that does not exist.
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
  kernels::MatrixInstruction matrix_instruction;
};

inline Registers registers;

// Returns false if the lanes of a wavefront went separate ways around a cross-lane operation.
bool run_grid(const Device& device, unsigned blocks, unsigned threads,
              const std::function<void()>& kernel);

// The rest is called from inside a kernel.

void block_barrier();

using Words = std::array<std::uint32_t, kernels::kMostFragmentWords>;

struct Operands {
  Words a;
  Words b;

  bool operator==(const Operands&) const = default;
};

// Waits for the whole wavefront, and returns what each of its lanes passed.
const Operands* exchange(Operands own);

}  // namespace qkern::gpu::emulator
