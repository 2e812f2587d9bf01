# -march=native reads the same on every CPU, so neither the build tool nor a compiler cache sees that
# its meaning has changed. Each build therefore writes that meaning into a header. A -D flag would
# not do: only configuring renews it, and ccache ignores a macro that nothing uses.
if(CMAKE_SCRIPT_MODE_FILE)
  cmake_policy(VERSION 3.22)
  execute_process(COMMAND "${COMPILER}" ${WRAPPED} -march=native -dM -E -x c++ /dev/null
    OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
  string(SHA1 cpu "${macros}")
  file(CONFIGURE OUTPUT "${HEADER}" CONTENT "static_assert(true, \"built for CPU ${cpu}\");\n")
  return()
endif()

# Compiles a target that uses -march=native again whenever it is built on another kind of CPU.
function(qkern_rebuild_on_another_cpu target)
  set(header "${CMAKE_CURRENT_BINARY_DIR}/${target}_cpu.h")
  string(STRIP "${CMAKE_CXX_COMPILER_ARG1}" wrapped_compiler)  # as in CXX="ccache g++"
  set(write "${CMAKE_COMMAND}" "-DHEADER=${header}" "-DCOMPILER=${CMAKE_CXX_COMPILER}"
    "-DWRAPPED=${wrapped_compiler}" -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}")
  execute_process(COMMAND ${write} COMMAND_ERROR_IS_FATAL ANY)  # for linters, which build nothing
  add_custom_target(${target}_cpu COMMAND ${write} BYPRODUCTS "${header}" VERBATIM)
  add_dependencies(${target} ${target}_cpu)
  target_compile_options(${target} PRIVATE "-include${header}")
endfunction()
