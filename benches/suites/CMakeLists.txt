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
  context.cpp "${build_info}"
  qgemm.cpp int4.cpp norm.cpp arena.cpp timer.cpp layer_simulation.cpp
  ceiling.cpp ceiling_ratios.cpp plain_loops.cpp
  model.cpp model_rows.cpp decoder_layer.cpp engine_rows.cpp isa.cpp)
add_dependencies(qkern-bench qkern_build_info)
qkern_own_target(qkern-bench)
target_link_libraries(qkern-bench PRIVATE qkern_core_workloads qkern_bench_support)
set_source_files_properties(plain_loops.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-fno-tree-vectorize;-fno-tree-slp-vectorize")
install(TARGETS qkern-bench)
