#include <qkern/threads.hpp>

#include "bindings.hpp"

NB_MODULE(_native, module) {
  using namespace qkern::python;
  // A daemon thread may still hold objects at exit, which is no leak of ours.
  nb::set_leak_warnings(false);
  import_numpy();
  module.attr("__version__") = QKERN_VERSION;
  module.def("max_threads", qkern::max_threads);
  bind_weights(module);
  bind_products(module);
  bind_files(module);
}
