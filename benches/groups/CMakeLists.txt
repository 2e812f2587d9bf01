qkern_require(fmt)

string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
string(STRIP "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}} ${OpenMP_CXX_FLAGS}" flags)
set(build_info "${CMAKE_CURRENT_BINARY_DIR}/build_info.cpp")
add_custom_target(qkern_build_info
  COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${build_info}" "-DSOURCE_DIR=${PROJECT_SOURCE_DIR}"
          "-DCOMPILER=${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}" "-DFLAGS=${flags}"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/write_build_info.cmake"
  BYPRODUCTS "${build_info}"
  VERBATIM)

# Groups run in the order of their files here.
add_executable(qkern-bench
  core/context.cpp "${build_info}"
  core/qgemm.cpp core/int4.cpp core/norm.cpp core/arena.cpp core/timer.cpp core/layer_simulation.cpp
  ceiling/ceiling.cpp ceiling/plain_loops.cpp
  model/model.cpp model/engine_rows.cpp model/expert_rows.cpp
  isa/isa.cpp
  gguf/gguf_group.cpp gguf/product_rows.cpp gguf/forward_group.cpp gguf/forward_rows.cpp
  gguf/recipe_rows.cpp gguf/text_flags.cpp)
add_dependencies(qkern-bench qkern_build_info)
qkern_own_target(qkern-bench)
set_source_files_properties(ceiling/plain_loops.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-fno-tree-vectorize;-fno-tree-slp-vectorize")
qkern_install_part(qkern-bench "${CMAKE_INSTALL_BINDIR}")

add_library(qkern_quality STATIC gguf/fidelity.cpp gguf/quality.cpp gguf/tokens.cpp)
qkern_own_target(qkern_quality)
target_link_libraries(qkern_quality PUBLIC qkern_forward qkern_runs)
target_link_libraries(qkern-bench PRIVATE qkern_quality qkern_run_tables qkern_workloads)

foreach(group IN ITEMS versus compilers scan gpu)
  add_subdirectory(${group})
endforeach()
