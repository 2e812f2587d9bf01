// All of qkern's CPU library but <qkern/gguf.hpp>.
#pragma once

#include "qkern/activations.hpp"
#include "qkern/arena.hpp"
#include "qkern/experts.hpp"
#include "qkern/format.hpp"
#include "qkern/int4.hpp"
#include "qkern/int8.hpp"
#include "qkern/matmul.hpp"
#include "qkern/norm.hpp"
#include "qkern/options.hpp"
#include "qkern/qgemm.hpp"
#include "qkern/threads.hpp"
#include "qkern/timing.hpp"
#include "qkern/weights.hpp"
