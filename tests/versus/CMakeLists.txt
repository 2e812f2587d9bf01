# A plug-in as a stranger builds it: C99, one header and one command.
function(qkern_add_c_plugin name source)
  add_custom_command(OUTPUT ${name}.so
    COMMAND "${CMAKE_CXX_COMPILER}" -x c -std=c99 -O2 -shared -fPIC -pthread -Wall -Wextra
            -Wconversion -pedantic $<$<BOOL:${QKERN_WERROR}>:-Werror> ${ARGN}
            "-I${PROJECT_SOURCE_DIR}/kernels/include" "${source}" -o ${name}.so
    DEPENDS "${source}" "${PROJECT_SOURCE_DIR}/kernels/include/qkern/plugin.h"
    COMMAND_EXPAND_LISTS VERBATIM)
endfunction()
set(example "${PROJECT_SOURCE_DIR}/examples/q8_0_kernel.c")
qkern_add_c_plugin(example "${example}")
qkern_add_c_plugin(no_export "${example}" -Dqkern_kernels_v1=misnamed)
qkern_add_c_plugin(trial_kernels "${CMAKE_CURRENT_SOURCE_DIR}/trial_kernels.c")
add_custom_target(qkern_test_plugins DEPENDS example.so no_export.so trial_kernels.so)

foreach(gain IN ITEMS 1 2)
  add_library(twin_${gain} MODULE twin_kernel.cpp)
  qkern_own_target(twin_${gain})
  target_include_directories(twin_${gain} PRIVATE "${PROJECT_SOURCE_DIR}/kernels/include")
  target_compile_definitions(twin_${gain} PRIVATE GAIN=${gain})
  add_dependencies(qkern_test_plugins twin_${gain})
endforeach()

qkern_add_test(versus_test
  SOURCES lanes_test.cpp plugin_test.cpp ratios_test.cpp
  LIBRARIES qkern_lanes qkern_standings)
target_compile_definitions(versus_test PRIVATE
  QKERN_BENCH="$<TARGET_FILE:qkern-bench>"
  QKERN_VERSUS_REPORT="$<TARGET_FILE:qkern-versus-report>"
  QKERN_PEERS_SCRIPT="${PROJECT_SOURCE_DIR}/third_party/peers.sh"
  QKERN_EXAMPLE_KERNEL="${CMAKE_CURRENT_BINARY_DIR}/example.so"
  QKERN_TRIAL_KERNELS="${CMAKE_CURRENT_BINARY_DIR}/trial_kernels.so"
  QKERN_RIGHT_TWIN="$<TARGET_FILE:twin_1>" QKERN_WRONG_TWIN="$<TARGET_FILE:twin_2>"
  QKERN_NO_EXPORT="${CMAKE_CURRENT_BINARY_DIR}/no_export.so"
  QKERN_OWN_KERNEL="$<TARGET_FILE:qkern_plugin_qkern>")
add_dependencies(versus_test qkern-bench qkern-versus-report qkern_test_plugins qkern_plugin_qkern)
