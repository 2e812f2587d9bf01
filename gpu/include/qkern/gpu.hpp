// The HIP counterparts of qkern's kernels. Link qkern::gpu; callers need no GPU compiler.
#pragma once

#include <qkern/gpu/arena.hpp>
#include <qkern/gpu/device.hpp>
#include <qkern/gpu/formats.hpp>
#include <qkern/gpu/graph.hpp>
#include <qkern/gpu/half.hpp>
#include <qkern/gpu/kernel_server.hpp>
#include <qkern/gpu/matmul.hpp>
#include <qkern/gpu/memory.hpp>
#include <qkern/gpu/norm.hpp>
#include <qkern/gpu/quantized.hpp>
#include <qkern/gpu/weights.hpp>
