// The last error, and what the library says of itself.
#include <cstdio>
#include <new>

#include <qkern/gguf.hpp>
#include <qkern/threads.hpp>

#include "boundary.hpp"

namespace qkern::c {
namespace {

// An array, so that it needs no memory when there is none, and no destructor.
thread_local char last_error[2048];

qkern_status failure(qkern_status status, const char* text) noexcept {
  std::snprintf(last_error, sizeof last_error, "%s", text);
  return status;
}

}  // namespace

qkern_status status_of_exception() noexcept {
  try {
    throw;
  } catch (const std::invalid_argument& error) {
    return failure(QKERN_INVALID_ARGUMENT, error.what());
  } catch (const GgufError& error) {
    return failure(QKERN_BAD_FILE, error.what());
  } catch (const NotFound& error) {
    return failure(QKERN_NOT_FOUND, error.what());
  } catch (const std::bad_alloc&) {
    return failure(QKERN_OUT_OF_MEMORY, "qkern: out of memory");
  } catch (const std::exception& error) {
    return failure(QKERN_OTHER_ERROR, error.what());
  }
}

}  // namespace qkern::c

const char* qkern_last_error() {
  return qkern::c::last_error;
}

const char* qkern_version() {
  return QKERN_VERSION;
}

int qkern_max_threads() {
  return qkern::max_threads();
}
