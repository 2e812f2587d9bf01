# The suite is compiled once, and linked against the library compiled in each way that users might.
# Every format takes over a minute to compile, so the variants of flags have only three.
option(QKERN_TEST_FLAG_VARIANTS "Also test the library under other compiler flags" ON)

add_library(kernel_suite OBJECT
  main.cpp suite.cpp arguments_test.cpp dispatch_test.cpp norm_test.cpp
  product_test.cpp qgemm_test.cpp quantize_test.cpp threads_test.cpp weights_test.cpp)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_sources(kernel_suite PRIVATE huge_test.cpp thread_count_test.cpp)
endif()
# One translation unit reads GoogleTest's headers once; the time is spent in the oracle and kernels.
set_target_properties(kernel_suite PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(heap_meter.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_options(kernel_suite PRIVATE -Og -ffp-contract=off)
target_link_libraries(kernel_suite PRIVATE qkern::qkern GTest::gtest)

# The tests that go through every format.
add_library(format_suite OBJECT
  borrowed_weights_test.cpp coarse_activations_test.cpp documented_paths.cpp experts_test.cpp
  format_samples.cpp formats_test.cpp matmul_arguments_test.cpp matmul_test.cpp matrix_unit_test.cpp
  partition_test.cpp pool_test.cpp quantizers_test.cpp range_test.cpp read_order_test.cpp
  share_test.cpp shared_activations_test.cpp strip_shape_test.cpp)
set_target_properties(format_suite PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(format_suite PRIVATE -Og -ffp-contract=off)
target_compile_definitions(format_suite PRIVATE QKERN_COMPILED)
target_link_libraries(format_suite PRIVATE qkern::qkern GTest::gtest)
qkern_test_target(format_suite)

# AddressSanitizer has its own operator new, which catches more than the counting one would.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=[a-z,]*address")
  target_sources(kernel_suite PRIVATE heap_meter.cpp heap_test.cpp)
  target_sources(format_suite PRIVATE engine_heap_test.cpp)
endif()

add_library(kernel_oracle OBJECT oracle.cpp)
target_compile_options(kernel_oracle PRIVATE -O3 -ffp-contract=off)
target_link_libraries(kernel_oracle PRIVATE qkern_without_openmp)

qkern_test_target(kernel_suite)
qkern_test_target(kernel_oracle)

# add_kernel_suite(<name> <library> [<flag>...])
function(add_kernel_suite name library)
  add_executable(${name} library.cpp)
  qkern_test_target(${name})
  target_compile_options(${name} PRIVATE ${ARGN})
  target_link_libraries(${name} PRIVATE ${library} kernel_suite kernel_oracle GTest::gtest)
endfunction()

# run_kernel_suite(<test> <program> <GoogleTest filter> [<test property> <value>]...)
function(run_kernel_suite test program filter)
  add_test(NAME ${test} COMMAND ${program} --gtest_brief=1 --gtest_filter=${filter})
  # Tests ask for more threads than there are cores, where spinning while idle is very slow.
  set_tests_properties(${test} PROPERTIES
    ENVIRONMENT_MODIFICATION OMP_WAIT_POLICY=set:passive ${ARGN})
endfunction()

set(slow "LargeTier.*:Huge.*")

add_kernel_suite(kernels_test qkern::compiled)
target_link_libraries(kernels_test PRIVATE format_suite)
run_kernel_suite(kernels kernels_test "-${slow}")
run_kernel_suite(kernels_large kernels_test "LargeTier.*" LABELS large)
run_kernel_suite(kernels_past_2_to_the_31 kernels_test "Huge.*" LABELS large)
run_kernel_suite(kernels_forced_by_environment kernels_test "Dispatch.*:ThreadCount.*")
set_tests_properties(kernels_forced_by_environment PROPERTIES
  ENVIRONMENT "QKERN_ISA=portable;OMP_NUM_THREADS=1")
if(QKERN_OPENMP AND OpenMP_CXX_FOUND)
  run_kernel_suite(kernels_thread_limit kernels_test "Threads.OpenMpsLimit*"
    ENVIRONMENT OMP_THREAD_LIMIT=2)
endif()
run_kernel_suite(kernels_read_order_in_environment kernels_test "ReadOrder.TheEnvironment*"
  ENVIRONMENT QKERN_READ_ORDER=one_bare_stream,one_stream)
run_kernel_suite(kernels_unknown_read_order kernels_test "ReadOrder.TheEnvironment*"
  ENVIRONMENT QKERN_READ_ORDER=one_stream,two PASS_REGULAR_EXPRESSION "QKERN_READ_ORDER is .?.one_stream,two")
run_kernel_suite(kernels_unknown_tier_in_environment kernels_test "Dispatch.Automatic*"
  ENVIRONMENT QKERN_ISA=sse9 PASS_REGULAR_EXPRESSION "QKERN_ISA is .?.sse9")

if(QKERN_TEST_FLAG_VARIANTS AND NOT CMAKE_CROSSCOMPILING)
  include(CheckCXXCompilerFlag)
  check_cxx_compiler_flag(-march=native QKERN_HAS_MARCH_NATIVE)
  if(QKERN_HAS_MARCH_NATIVE)
    add_kernel_suite(kernels_native_test qkern::qkern -O3 -march=native -ffp-contract=fast)
    qkern_rebuild_on_another_cpu(kernels_native_test)
    run_kernel_suite(kernels_native kernels_native_test "-${slow}")
  endif()

  # -ffast-math gives up exact rounding and subnormals; what it must keep is every refusal.
  add_kernel_suite(kernels_fast_math_test qkern::qkern -ffast-math)
  target_link_options(kernels_fast_math_test PRIVATE -ffast-math)
  run_kernel_suite(kernels_fast_math kernels_fast_math_test
    "*Refuse*:*NonFinite*:*QgemmGives*:*GemvGives*:*NormsGive*:*PromisedAccuracy/*")

  add_kernel_suite(kernels_bare_test qkern_without_openmp -fno-exceptions)
  target_sources(kernels_bare_test PRIVATE no_exceptions_test.cpp)
  run_kernel_suite(kernels_without_openmp_or_exceptions kernels_bare_test "-${slow}:*Refuse*")
endif()

# A program as users wrote them for the release before Weights and matmul.
add_executable(released_api_test released_api.cpp)
qkern_test_target(released_api_test)
target_link_libraries(released_api_test PRIVATE qkern::compiled)
add_test(NAME released_api COMMAND released_api_test)

# .ci/run builds and runs this one. It has the kernels that it calls instrumented too.
add_executable(races_test EXCLUDE_FROM_ALL races_test.cpp)
qkern_test_target(races_test)
target_compile_options(races_test PRIVATE -Og -g1 -fsanitize=thread)
target_link_options(races_test PRIVATE -fsanitize=thread)
target_link_libraries(races_test PRIVATE qkern::qkern)

# .ci/inner-loops compiles this to assembly; the target is for the linters.
add_library(inner_loops OBJECT EXCLUDE_FROM_ALL inner_loops/tiles.cpp)
qkern_test_target(inner_loops)
target_link_libraries(inner_loops PRIVATE qkern_without_openmp)

# The rest is built on request, by .ci/tiers.
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  return()
endif()

add_subdirectory(mixed_flags EXCLUDE_FROM_ALL)

find_path(QKERN_SIMDE_INCLUDE_DIR simde/x86/avx512.h)
if(QKERN_SIMDE_INCLUDE_DIR)
  add_kernel_suite(kernels_simde_test qkern::qkern -Og -mavx2 -mfma -mf16c -Wno-psabi)
  target_sources(kernels_simde_test PRIVATE ${QKERN_COMPILED_SOURCES})
  target_link_libraries(kernels_simde_test PRIVATE format_suite)
  set_target_properties(kernels_simde_test PROPERTIES EXCLUDE_FROM_ALL ON)
  target_include_directories(kernels_simde_test SYSTEM PRIVATE ${QKERN_SIMDE_INCLUDE_DIR})
  target_compile_definitions(kernels_simde_test PRIVATE
    QKERN_COMPILED QKERN_EMULATED_VNNI_HEADER="kernels/emulated_vnni.hpp")
endif()
