qkern_add_test(compilers_test
  SOURCES compilers_test.cpp scan_test.cpp
  LIBRARIES qkern_compilers qkern_scan qkern_runs)
target_compile_definitions(compilers_test PRIVATE
  QKERN_BENCH="$<TARGET_FILE:qkern-bench>"
  QKERN_CXX="${CMAKE_CXX_COMPILER}")
add_dependencies(compilers_test qkern-bench)
