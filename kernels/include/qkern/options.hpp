// Per-call options, the choice of instruction set, and what a product ran.
#pragma once

#include "qkern/base/options.hpp"
