qkern_require(fmt CLI11)
include("${PROJECT_SOURCE_DIR}/third_party/peers.cmake")

add_library(qkern_ratios STATIC chart.cpp names.cpp ratios.cpp tables.cpp)
qkern_own_target(qkern_ratios)
target_link_libraries(qkern_ratios PUBLIC qkern_bench_support fmt::fmt)

add_library(qkern_lanes STATIC
  contests.cpp crash_guard.cpp edge_check.cpp entrant.cpp fairness.cpp fenced_memory.cpp format_rows.cpp
  kernel_rows.cpp known_peers.cpp matrices.cpp operands.cpp peer.cpp plugin.cpp plugin_entrant.cpp
  plugin_runners.cpp problem.cpp qkern_lanes.cpp race.cpp unique_symbols.cpp)
qkern_own_target(qkern_lanes)
target_link_libraries(qkern_lanes PUBLIC qkern_ratios PRIVATE ${CMAKE_DL_LIBS})
foreach(peer IN ITEMS onednn onnxruntime)
  set(start nullptr)
  if(TARGET qkern_peer_${peer})
    message(STATUS "versus: found ${peer}")
    set(start start_${peer})
    # In a library of its own, so that its headers change no other file's flags.
    add_library(qkern_lanes_${peer} STATIC ${peer}.cpp)
    qkern_own_target(qkern_lanes_${peer})
    target_link_libraries(qkern_lanes_${peer} PRIVATE qkern_lanes qkern_peer_${peer})
    target_link_libraries(qkern_lanes PRIVATE qkern_lanes_${peer})
  endif()
  set_property(SOURCE known_peers.cpp APPEND PROPERTY
    COMPILE_DEFINITIONS QKERN_START_${peer}=${start})
endforeach()
add_subdirectory(plugins)
install(FILES "${PROJECT_SOURCE_DIR}/examples/q8_0_kernel.c" TYPE DOC)

target_sources(qkern-bench PRIVATE versus.cpp)
target_link_libraries(qkern-bench PRIVATE qkern_lanes)
set_property(TARGET qkern-bench PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)

add_executable(qkern-versus-report report_main.cpp)
qkern_own_target(qkern-versus-report)
# Nothing in it is hot, and CLI11 is slow to optimize.
target_compile_options(qkern-versus-report PRIVATE -O0)
target_link_libraries(qkern-versus-report PRIVATE qkern_ratios qkern_runs CLI11::CLI11)
install(TARGETS qkern-versus-report EXPORT qkernTargets)
