if(QKERN_GPU_BACKEND STREQUAL "off")
  return()
endif()
include(CheckCXXSourceCompiles)

# Compiled once, and linked against each build of the library.
add_library(gpu_kernel_cases OBJECT float_test.cpp formats_test.cpp quantized_test.cpp
  runtime_test.cpp scratch_test.cpp streams_test.cpp ../kernels/format_samples.cpp)
qkern_test_target(gpu_kernel_cases)
target_include_directories(gpu_kernel_cases PRIVATE
  "${PROJECT_SOURCE_DIR}/gpu" "${PROJECT_SOURCE_DIR}/gpu/include")
target_link_libraries(gpu_kernel_cases PRIVATE qkern::compiled GTest::gtest)

# Adds the kernel tests on an emulator library: as gfx90a, as gfx1030, and on a machine with every
# other matrix instruction, sound and then faulty.
function(qkern_add_emulator_tests name library)
  qkern_add_test(${name} SOURCES $<TARGET_OBJECTS:gpu_kernel_cases> ${ARGN}
    LIBRARIES ${library} qkern::compiled LABELS gpu)
  add_test(NAME ${name}_wave32 COMMAND ${name} --gtest_brief=1)
  add_test(NAME ${name}_devices COMMAND ${name} --gtest_brief=1 --gtest_filter=MatrixCores*:Devices*)
  add_test(NAME ${name}_faulty_mfma COMMAND ${name} --gtest_brief=1 --gtest_filter=MatrixCores*)
  set(devices QKERN_EMULATOR_DEVICES=gfx908,gfx942,gfx1100,gfx1201,sm_80)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT QKERN_EMULATOR_WAVEFRONT=64)
  set_tests_properties(${name}_wave32 PROPERTIES LABELS gpu ENVIRONMENT QKERN_EMULATOR_WAVEFRONT=32)
  set_tests_properties(${name}_devices PROPERTIES LABELS gpu ENVIRONMENT ${devices})
  set_tests_properties(${name}_faulty_mfma PROPERTIES LABELS gpu
    ENVIRONMENT "${devices};QKERN_EMULATOR_FAULTY_MFMA=1")
endfunction()

if(QKERN_GPU_BACKEND STREQUAL "emulator")
  qkern_add_emulator_tests(gpu_emulator qkern_gpu)
  qkern_gpu_kernels(gpu_emulator emulator emulator_test.hip.cpp)
  set(kernel_tests gpu_emulator)
else()
  qkern_add_test(gpu_device SOURCES $<TARGET_OBJECTS:gpu_kernel_cases>
    LIBRARIES qkern_gpu qkern::compiled LABELS gpu)
  set_tests_properties(gpu_device PROPERTIES SKIP_REGULAR_EXPRESSION "no device: ")
  set(kernel_tests gpu_device)
endif()

# A second library puts the emulator under AddressSanitizer, unless the whole build has a sanitizer.
set(CMAKE_REQUIRED_FLAGS -fsanitize=address,alignment)
check_cxx_source_compiles("int main() {}" QKERN_HAS_ASAN)
if(QKERN_GPU_HAS_EMULATOR AND QKERN_HAS_ASAN AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  qkern_add_gpu_library(qkern_gpu_asan emulator)
  target_compile_options(qkern_gpu_asan PRIVATE -fsanitize=address,alignment
    -fno-sanitize-recover=all -O1 -g1)
  target_link_options(qkern_gpu_asan INTERFACE -fsanitize=address,alignment)
  qkern_add_emulator_tests(gpu_emulator_asan qkern_gpu_asan)
elseif(QKERN_GPU_HAS_EMULATOR AND NOT QKERN_GPU_BACKEND STREQUAL "emulator")
  qkern_add_gpu_library(qkern_gpu_emulator emulator)
  qkern_add_emulator_tests(gpu_emulator qkern_gpu_emulator)
endif()

add_executable(gpu_faulty_worker faulty_worker.cpp)
qkern_test_target(gpu_faulty_worker)
qkern_add_test(gpu_server SOURCES server_test.cpp LIBRARIES qkern_gpu LABELS gpu)
target_link_libraries(gpu_faulty_worker PRIVATE qkern_gpu)
target_include_directories(gpu_faulty_worker PRIVATE "${PROJECT_SOURCE_DIR}/gpu")
target_include_directories(gpu_server PRIVATE "${PROJECT_SOURCE_DIR}/gpu")
target_compile_definitions(gpu_server PRIVATE WORKER="$<TARGET_FILE:qkern-gpu-worker>"
  FAULTY_WORKER="$<TARGET_FILE:gpu_faulty_worker>")
add_dependencies(gpu_server qkern-gpu-worker gpu_faulty_worker)

if(QKERN_BUILD_BENCHES)
  qkern_require(nlohmann_json)
  # The gpu group as QKERN_GPU=off builds it.
  add_executable(gpu_left_out_bench "${PROJECT_SOURCE_DIR}/benches/groups/gpu/left_out.cpp")
  qkern_test_target(gpu_left_out_bench)
  target_compile_definitions(gpu_left_out_bench PRIVATE QKERN_GPU_OFF_REASON="off")
  target_link_libraries(gpu_left_out_bench PRIVATE qkern_workloads)

  qkern_add_test(gpu_model_rows SOURCES model_rows_test.cpp timing_test.cpp
    LIBRARIES qkern_support nlohmann_json::nlohmann_json LABELS gpu)
  # GoogleTest's main must come before the harness's on the link line.
  target_link_libraries(gpu_model_rows PRIVATE qkern_gpu_groups)
  target_compile_definitions(gpu_model_rows PRIVATE QKERN_BENCH="$<TARGET_FILE:qkern-bench>"
    LEFT_OUT_BENCH="$<TARGET_FILE:gpu_left_out_bench>")
  add_dependencies(gpu_model_rows qkern-bench gpu_left_out_bench)

  set(assemble "${CMAKE_COMMAND}" -DBACKEND=${QKERN_GPU_BACKEND} "-DSTRIP=${CMAKE_STRIP}"
    -DKERNEL_TESTS=$<TARGET_FILE:${kernel_tests}> -DSERVER_TESTS=$<TARGET_FILE:gpu_server>
    -DBENCH=$<TARGET_FILE:qkern-bench> -DCOMPARE=$<TARGET_FILE:qkern-compare>
    -DWORKER=$<TARGET_FILE:qkern-gpu-worker> -P "${CMAKE_CURRENT_SOURCE_DIR}/check/assemble.cmake")
  add_custom_target(qkern_gpu_check COMMAND ${assemble} WORKING_DIRECTORY "${PROJECT_BINARY_DIR}"
    COMMENT "Writing the folder gpu-check" VERBATIM)
  add_dependencies(qkern_gpu_check ${kernel_tests} gpu_server qkern-bench qkern-compare)
  if(QKERN_GPU_BACKEND STREQUAL "emulator")
    add_test(NAME gpu_check_folder COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check/folder_test.sh" ${assemble})
    set_tests_properties(gpu_check_folder PROPERTIES LABELS "gpu;packaging")
  endif()
endif()

add_test(NAME gpu_fingerprint COMMAND "${CMAKE_COMMAND}"
  "-DSCRIPT=${PROJECT_SOURCE_DIR}/gpu/cmake/identity.cmake"
  -P "${CMAKE_CURRENT_SOURCE_DIR}/fingerprint_test.cmake")
add_test(NAME gpu_auto_backend COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/auto_backend_test.sh"
  "${CMAKE_COMMAND}" "${PROJECT_SOURCE_DIR}/gpu/cmake/backend.cmake")
set_tests_properties(gpu_fingerprint gpu_auto_backend PROPERTIES LABELS gpu)
