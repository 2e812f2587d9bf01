qkern_require(nlohmann_json)

# Programs that the tests start: rows that misbehave on purpose, and a suite unaware of qkern.
foreach(program IN ITEMS trial_bench plain_suite)
  add_executable(${program} ${program}.cpp)
  qkern_own_target(${program})
  set_target_properties(${program} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
endforeach()
target_link_libraries(trial_bench PRIVATE qkern_workloads)
target_link_libraries(plain_suite PRIVATE qkern::bench_main)

qkern_add_test(benches_test
  SOURCES checks_test.cpp gguf_rows_test.cpp harness_test.cpp suites_test.cpp text_test.cpp
  LIBRARIES qkern_support nlohmann_json::nlohmann_json)
# GoogleTest's main must come before the harness's on the link line.
target_link_libraries(benches_test PRIVATE qkern_workloads)
target_compile_definitions(benches_test PRIVATE
  QKERN_BENCH="$<TARGET_FILE:qkern-bench>"
  TRIAL_BENCH="$<TARGET_FILE:trial_bench>"
  PLAIN_SUITE="$<TARGET_FILE:plain_suite>"
  CORE_NAMES="${CMAKE_CURRENT_SOURCE_DIR}/core_names.txt")
add_dependencies(benches_test qkern-bench trial_bench plain_suite)

add_test(NAME bench_layers
  COMMAND "${CMAKE_COMMAND}" "-DBENCHES=${PROJECT_SOURCE_DIR}/benches"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/layers.cmake")
