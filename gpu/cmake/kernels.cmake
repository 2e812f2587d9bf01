# qkern_gpu_kernels(<target> <back end> <file.hip.cpp>...) compiles kernels into a target, and lets
# its other sources call the runtime.
#
# hipcc and nvcc run as custom commands: CMake's own HIP language does not know Debian's layout.
# Runtime libraries are named by path, so that find_package(qkern) needs nothing more for them, and
# a project that links only qkern::qkern never looks for them.
function(qkern_gpu_kernels target backend)
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH gpu)
  set(includes "${gpu}" "${gpu}/include" "${gpu}/backends/${backend}"
    "${gpu}/../kernels/include")
  target_include_directories(${target} PRIVATE ${includes})

  if(backend STREQUAL "emulator")
    target_sources(${target} PRIVATE ${ARGN})
    set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS
      "-fno-strict-aliasing;-Wno-unknown-pragmas;$<$<NOT:$<CXX_COMPILER_ID:GNU>>:-Wno-pass-failed>")
    target_include_directories(${target} SYSTEM PRIVATE "${QKERN_BOOST_CONTEXT_INCLUDE}")
    target_link_libraries(${target} PRIVATE "${QKERN_BOOST_CONTEXT_LIBRARY}")
    return()
  endif()

  if(backend STREQUAL "hip")
    list(TRANSFORM QKERN_GPU_TARGETS PREPEND --offload-arch= OUTPUT_VARIABLE architectures)
    set(compile "${QKERN_HIPCC}" -x hip ${architectures} -fPIC -fno-strict-aliasing -Wall -Wextra
      $<$<BOOL:${QKERN_WERROR}>:-Werror>)
    target_compile_definitions(${target} PRIVATE __HIP_PLATFORM_AMD__)
    target_include_directories(${target} SYSTEM PRIVATE "${QKERN_HIP_INCLUDE}")
    target_link_libraries(${target} PRIVATE "${QKERN_HIP_LIBRARY}")
  else()
    # Machine code for each target, and PTX for the devices that come after it.
    # 1675 objects to the GCC pragmas in the CPU formats' host code.
    list(TRANSFORM QKERN_GPU_TARGETS REPLACE "^sm_(.+)$"
      "-gencode=arch=compute_\\1,code=[sm_\\1,compute_\\1]" OUTPUT_VARIABLE architectures)
    set(compile "${QKERN_NVCC}" -x cu ${architectures} -Xcompiler=-fPIC --expt-relaxed-constexpr
      --diag-suppress=1675 -Xfatbin=-compress-all
      $<$<BOOL:${QKERN_WERROR}>:--Werror=all-warnings>)
    target_include_directories(${target} SYSTEM PRIVATE "${QKERN_CUDA_INCLUDE}")
    target_link_libraries(${target} PRIVATE "${QKERN_CUDA_LIBRARY}")
  endif()
  list(TRANSFORM includes PREPEND -I)
  separate_arguments(flags UNIX_COMMAND "${QKERN_GPU_FLAGS}")

  # One translation unit for all the files: most of the compiler's time goes on the runtime's
  # headers, which it reads again for each architecture.
  set(unit "${CMAKE_CURRENT_BINARY_DIR}/${target}")
  set(directives "")
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source)
    string(APPEND directives "#include \"${source}\"\n")
  endforeach()
  file(CONFIGURE OUTPUT "${unit}.cpp" CONTENT "${directives}" @ONLY)

  # Optimized in every build type: otherwise a tile of registers would live in memory.
  add_custom_command(OUTPUT "${unit}.o"
    COMMAND ${compile} -std=c++20 -O3 ${flags} ${includes} -MD -MF "${unit}.d" -MT "${unit}.o"
      -c "${unit}.cpp" -o "${unit}.o"
    DEPENDS "${unit}.cpp" DEPFILE "${unit}.d"
    COMMENT "Building the ${backend} kernels of ${target}" COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(${target} PRIVATE "${unit}.o")
endfunction()
