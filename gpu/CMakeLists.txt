include(cmake/backend.cmake)
if(QKERN_GPU_BACKEND STREQUAL "off")
  return()
endif()
include(cmake/kernels.cmake)

# The code that is the same on every back end.
add_library(qkern_gpu_common OBJECT
  host/formats.cpp host/matmul.cpp host/matrix_cores.cpp host/norm.cpp host/quantized.cpp
  host/scratch.cpp)
qkern_own_target(qkern_gpu_common)
set_target_properties(qkern_gpu_common PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(qkern_gpu_common PRIVATE . include)
target_link_libraries(qkern_gpu_common PRIVATE qkern)

# qkern_add_gpu_library(<name> <back end>) builds the whole host API with its kernels.
function(qkern_add_gpu_library name backend)
  set(gpu "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  add_library(${name} STATIC
    "${gpu}/host/device.cpp" "${gpu}/host/graph.cpp" "${gpu}/host/memory.cpp"
    $<TARGET_OBJECTS:qkern_gpu_common>)
  qkern_own_target(${name})
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${gpu}/include>)
  target_link_libraries(${name} PUBLIC qkern)
  set(kernels formats gemm_f16 matmul norm qgemm quantize)
  list(TRANSFORM kernels REPLACE "(.+)" "${gpu}/kernels/\\1.hip.cpp")
  qkern_gpu_kernels(${name} ${backend} ${kernels})
  if(backend STREQUAL "emulator")
    set(emulator "${gpu}/backends/emulator")
    target_sources(${name} PRIVATE "${emulator}/matrix_cores.cpp" "${emulator}/runtime.cpp"
      "${emulator}/scheduler.cpp" "${emulator}/streams.cpp")
  endif()
endfunction()

qkern_add_gpu_library(qkern_gpu ${QKERN_GPU_BACKEND})
# Only this library has the fingerprint that the server needs.
target_sources(qkern_gpu PRIVATE server/child.cpp server/frame.cpp server/kernel_server.cpp)
add_library(qkern::gpu ALIAS qkern_gpu)
set_target_properties(qkern_gpu PROPERTIES EXPORT_NAME gpu)

add_executable(qkern-gpu-worker server/handlers.cpp server/worker_main.cpp)
qkern_own_target(qkern-gpu-worker)
set_target_properties(qkern-gpu-worker PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
target_include_directories(qkern-gpu-worker PRIVATE .)
target_link_libraries(qkern-gpu-worker PRIVATE qkern_gpu Threads::Threads)

# The fingerprint that the library and its worker must share, recomputed when a source changes.
file(GLOB_RECURSE fingerprinted CONFIGURE_DEPENDS *.cpp *.hpp cmake/*.cmake CMakeLists.txt
  ../kernels/include/qkern/base/*.hpp ../kernels/include/qkern/format/*.hpp)
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
set(type_flags "${CMAKE_CXX_FLAGS_${build_type}}")
get_target_property(worker_folder qkern-gpu-worker RUNTIME_OUTPUT_DIRECTORY)
if(NOT worker_folder)
  set(worker_folder "${CMAKE_CURRENT_BINARY_DIR}")
endif()
file(CONFIGURE OUTPUT identity_settings.cmake CONTENT [[
set(sources [=[@fingerprinted@]=])
set(toolchain [=[@QKERN_GPU_BACKEND@ @QKERN_GPU_TARGETS@ @CMAKE_SYSTEM_PROCESSOR@
  @QKERN_GPU_COMPILER_VERSION@ @QKERN_GPU_FLAGS@
  @CMAKE_CXX_COMPILER_ID@ @CMAKE_CXX_COMPILER_VERSION@ @CMAKE_CXX_FLAGS@ @type_flags@]=])
set(built_worker [=[@worker_folder@/qkern-gpu-worker]=])
set(installed_worker [=[@CMAKE_INSTALL_FULL_BINDIR@/qkern-gpu-worker]=])
]] @ONLY)
add_custom_command(OUTPUT identity.cpp
  COMMAND "${CMAKE_COMMAND}" -DSETTINGS=identity_settings.cmake -DOUTPUT=identity.cpp
    -P "${CMAKE_CURRENT_SOURCE_DIR}/cmake/identity.cmake"
  DEPENDS ${fingerprinted} "${CMAKE_CURRENT_BINARY_DIR}/identity_settings.cmake"
  COMMENT "Fingerprinting the GPU library" VERBATIM)
target_sources(qkern_gpu PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/identity.cpp")

qkern_install_part(qkern_gpu "${CMAKE_INSTALL_LIBDIR}")
if(QKERN_INSTALL)
  install(TARGETS qkern-gpu-worker OPTIONAL)
  install(DIRECTORY include/ TYPE INCLUDE)
endif()
