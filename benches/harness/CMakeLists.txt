qkern_require(benchmark CLI11 fmt nlohmann_json)

# Everything that a Google Benchmark suite gets by linking it. It knows nothing of the kernels, and
# its other libraries are compiled in, so an installed copy needs Google Benchmark alone.
add_library(qkern_bench_main STATIC
  catalog.cpp cgroup.cpp command_line.cpp
  group.cpp host.cpp json_output.cpp main.cpp perf_counters.cpp
  program.cpp recorder.cpp reference_workload.cpp resident.cpp row.cpp runner.cpp
  table.cpp $<TARGET_OBJECTS:qkern_support_objects>)
add_library(qkern::bench_main ALIAS qkern_bench_main)
# In an object of its own, main is left out of a program that already has one.
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
qkern_own_target(qkern_bench_main)
set_target_properties(qkern_bench_main PROPERTIES
  EXPORT_NAME bench_main POSITION_INDEPENDENT_CODE ON)
target_compile_definitions(qkern_bench_main PRIVATE QKERN_VERSION="${PROJECT_VERSION}")
target_include_directories(qkern_bench_main PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/benches>)
target_link_libraries(qkern_bench_main
  PUBLIC benchmark::benchmark
  PRIVATE $<BUILD_INTERFACE:CLI11::CLI11> $<BUILD_INTERFACE:fmt::fmt-header-only>
          $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
# Without this, an edit elsewhere moves a loop across a cache line and changes its time.
target_compile_options(qkern_bench_main PUBLIC
  "$<$<COMPILE_LANGUAGE:CXX>:-falign-functions=64;-falign-loops=64>")
qkern_install_part(qkern_bench_main "${CMAKE_INSTALL_LIBDIR}")
