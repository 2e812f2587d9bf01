qkern_require(fmt)

# The lanes compile the workloads when they run, from copies embedded in the program.
file(GLOB workloads CONFIGURE_DEPENDS workloads/*pp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${workloads})
set(embedded_files "")
foreach(path IN LISTS workloads)
  cmake_path(GET path FILENAME name)
  file(READ "${path}" text)
  string(APPEND embedded_files "      {\"${name}\", R\"source(${text})source\"},\n")
endforeach()
configure_file(sources.cpp.in sources.cpp @ONLY)

# Never built by default: it tells editors and linters how the workloads compile.
add_library(qkern_lane_workloads OBJECT EXCLUDE_FROM_ALL ${workloads})
qkern_own_target(qkern_lane_workloads)
set_target_properties(qkern_lane_workloads PROPERTIES UNITY_BUILD OFF)
target_link_libraries(qkern_lane_workloads PRIVATE qkern::compiled)

add_library(qkern_compilers STATIC
  lane.cpp machine_code.cpp workload.cpp "${CMAKE_CURRENT_BINARY_DIR}/sources.cpp")
qkern_own_target(qkern_compilers)
target_link_libraries(qkern_compilers
  PUBLIC qkern_workloads fmt::fmt
  PRIVATE ${CMAKE_DL_LIBS})
file(RELATIVE_PATH include_from_bin "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
find_path(QKERN_XSIMD_INCLUDE xsimd/xsimd.hpp HINTS ${xsimd_INCLUDE_DIRS} REQUIRED)
set_property(SOURCE lane.cpp PROPERTY COMPILE_DEFINITIONS
  QKERN_INCLUDE_FROM_BIN="${include_from_bin}"
  QKERN_SOURCE_INCLUDE="${PROJECT_SOURCE_DIR}/kernels/include"
  QKERN_XSIMD_INCLUDE="${QKERN_XSIMD_INCLUDE}")

target_sources(qkern-bench PRIVATE compilers.cpp)
target_link_libraries(qkern-bench PRIVATE qkern_compilers)
