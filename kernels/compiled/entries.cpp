// qkern::compiled: the entry points, which are the same for every format.
#include "qkern/impl/exact_product.hpp"
#include "qkern/impl/expert_product.hpp"
#include "qkern/impl/float_product.hpp"
#include "qkern/impl/rows.hpp"
#include "qkern/impl/threads.hpp"
#include "qkern/impl/weights.hpp"
