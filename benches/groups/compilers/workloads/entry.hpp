// What a lane's shared library exports. Every workload takes its size, two inputs and an output.
#pragma once

#include <cstddef>
#include <cstdint>

#define QKERN_ENTRY extern "C" [[gnu::visibility("default")]]
