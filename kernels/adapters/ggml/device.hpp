// The device QKERN, which is how ggml's own tests reach a back end. It hands its graphs to the CPU
// back end, so they run the very code that a model does.
#pragma once

#include "ggml-backend-impl.h"

namespace qkern::adapter {

/// With no devices unless `with_device`, which is the same on every call.
ggml_backend_reg_t registration(bool with_device);

}  // namespace qkern::adapter
