// All of qkern's CPU library.
#pragma once

#include "qkern/arena.hpp"
#include "qkern/int4.hpp"
#include "qkern/int8.hpp"
#include "qkern/norm.hpp"
#include "qkern/options.hpp"
#include "qkern/qgemm.hpp"
#include "qkern/threads.hpp"
#include "qkern/timing.hpp"
