# cmake -DSETTINGS=<file> -DOUTPUT=<file> -P identity.cmake
# Writes the C++ file that holds the fingerprint and the worker's locations.
include("${SETTINGS}")

set(inputs "${toolchain}")
foreach(source IN LISTS sources)
  file(SHA256 "${source}" digest)
  string(APPEND inputs " ${digest}")
endforeach()
string(SHA256 digest "${inputs}")
string(SUBSTRING "${digest}" 0 16 fingerprint)

file(WRITE "${OUTPUT}" "\
#include <qkern/gpu/device.hpp>

#include \"server/worker_locations.hpp\"

namespace qkern::gpu {
std::string_view fingerprint() { return \"${fingerprint}\"; }
const char* const server::kBuiltWorker = R\"path(${built_worker})path\";
const char* const server::kInstalledWorker = R\"path(${installed_worker})path\";
}
")
