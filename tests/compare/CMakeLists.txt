# One scripted suite, as an ordinary Google Benchmark program and as a resident one.
qkern_require(benchmark nlohmann_json)
add_library(scripted_suite OBJECT scripted_suite.cpp)
qkern_own_target(scripted_suite)
target_link_libraries(scripted_suite PUBLIC benchmark::benchmark)
add_executable(scripted-ordinary)
target_link_libraries(scripted-ordinary PRIVATE scripted_suite benchmark::benchmark_main)
add_executable(scripted-resident)
target_link_libraries(scripted-resident PRIVATE scripted_suite qkern::bench_main)

# qkern-bench's own objects with a slowdown linked in, for benches/compare/check-accuracy.sh.
add_executable(qkern-bench-planted $<TARGET_OBJECTS:qkern-bench> planted_slowdown.cpp)
qkern_own_target(qkern-bench-planted)
get_target_property(bench_libraries qkern-bench LINK_LIBRARIES)
list(FILTER bench_libraries EXCLUDE REGEX "^::@")  # CMake's markers for a change of folder
target_link_libraries(qkern-bench-planted PRIVATE ${bench_libraries})
target_link_options(qkern-bench-planted PRIVATE
  $<TARGET_PROPERTY:qkern-bench,LINK_OPTIONS>
  LINKER:--wrap=main,--wrap=_ZN9benchmark5State17FinishKeepRunningEv)

set_target_properties(scripted-ordinary scripted-resident qkern-bench-planted PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")

qkern_add_test(compare_test
  SOURCES command_line_test.cpp commits_test.cpp criterion_test.cpp process_test.cpp reader_test.cpp
          released_files_test.cpp report_test.cpp saved_runs_test.cpp verdict_test.cpp
  LIBRARIES qkern_compare nlohmann_json::nlohmann_json)
target_compile_options(compare_test PRIVATE -O0)  # nothing here is hot, and it builds far faster
target_compile_definitions(compare_test PRIVATE
  QKERN_COMPARE="$<TARGET_FILE:qkern-compare>"
  QKERN_BENCH="$<TARGET_FILE:qkern-bench>"
  SHARED_LIBRARY="$<TARGET_FILE:qkern_plugin_qkern>"
  ORDINARY_SUITE="$<TARGET_FILE:scripted-ordinary>"
  RESIDENT_SUITE="$<TARGET_FILE:scripted-resident>"
  FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
add_dependencies(compare_test qkern-bench qkern_plugin_qkern qkern-compare scripted-ordinary scripted-resident)
