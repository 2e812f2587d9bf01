# qkern_keep_compilable(<list> <hip or cuda> <message level>) drops from the list the targets for
# which the compiler cannot build the back end's device header, and says why at that level.
function(qkern_keep_compilable list backend level)
  if(NOT ${list})
    return()
  endif()
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH gpu)
  if(backend STREQUAL "hip")
    set(compiler "${QKERN_HIPCC}")
    set(language -x hip)
    set(target_flag --offload-arch=)
  else()
    set(compiler "${QKERN_NVCC}")
    set(language -x cu --expt-relaxed-constexpr)
    set(target_flag -arch=)
  endif()
  separate_arguments(flags UNIX_COMMAND "${QKERN_GPU_FLAGS}")
  execute_process(COMMAND "${compiler}" --version OUTPUT_VARIABLE version ERROR_QUIET)

  set(probe "${CMAKE_CURRENT_BINARY_DIR}/target_probe")
  file(CONFIGURE OUTPUT "${probe}.cpp" CONTENT [[
#include "hip_device.hpp"
using namespace qkern::gpu::kernels;
__global__ void probe(const Fragment* operands, int* sums) {
  sums[0] = dot4(operands[0].words[0], operands[1].words[0], sums[0]);
  if (matrix_instruction() != MatrixInstruction::none) {
    multiply_fragments(operands[0], operands[1], sums);
  }
}
]])
  set(kept "")
  foreach(target IN LISTS ${list})
    # A probe takes seconds, and every make goal configures, so a success is remembered.
    string(MD5 key "${compiler} ${version} ${flags} ${target}")
    if(NOT QKERN_GPU_COMPILES_${key})
      execute_process(COMMAND "${compiler}" ${language} ${target_flag}${target} -std=c++20 -O3
        ${flags} "-I${gpu}" "-I${gpu}/include" "-I${gpu}/backends/${backend}"
        -c "${probe}.cpp" -o "${probe}.o"
        WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
        RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output TIMEOUT 120)
      if(NOT status EQUAL 0)
        message(${level} "qkern::gpu leaves out ${target}, since ${compiler} does not compile "
          "the kernels for it:\n${output}")
        continue()
      endif()
      set(QKERN_GPU_COMPILES_${key} ON CACHE INTERNAL "")
    endif()
    list(APPEND kept ${target})
  endforeach()
  set(${list} "${kept}" PARENT_SCOPE)
endfunction()
