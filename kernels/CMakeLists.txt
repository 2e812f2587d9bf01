# qkern::compiled: the same library with its kernels compiled once, so that calling files are quick.
set(QKERN_COMPILED_SOURCES
  "${CMAKE_CURRENT_SOURCE_DIR}/compiled/formats.cpp" "${CMAKE_CURRENT_SOURCE_DIR}/compiled/entries.cpp")
set(QKERN_COMPILED_SOURCES ${QKERN_COMPILED_SOURCES} PARENT_SCOPE)

function(qkern_kernel_library name type source headers)
  add_library(${name} ${type} ${source})
  qkern_own_target(${name})
  target_link_libraries(${name} PUBLIC ${headers})
  target_compile_definitions(${name} PUBLIC QKERN_COMPILED)
  # Sections let --gc-sections drop the formats that a program does not name. The alignment keeps an
  # edit elsewhere from moving a loop across a cache line.
  target_compile_options(${name} PRIVATE
    -Wshadow -ffunction-sections -fdata-sections -falign-functions=64 -falign-loops=64)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
  # Whatever the build type, since the kernels would take 70 times as long. To step through them,
  # build qkern itself with -Og in CMAKE_CXX_FLAGS.
  if(NOT PROJECT_IS_TOP_LEVEL OR NOT CMAKE_CXX_FLAGS MATCHES "-O")
    target_compile_options(${name} PRIVATE $<$<NOT:$<CONFIG:Release>>:-O2> $<$<CONFIG:Debug>:-g1>)
  endif()
  if(NOT PROJECT_IS_TOP_LEVEL AND NOT QKERN_INSTALL)
    set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

# The formats' kernels take most of the time and know nothing of threads, so both share them.
qkern_kernel_library(qkern_formats OBJECT compiled/formats.cpp qkern_without_openmp)
set(sources compiled/entries.cpp $<TARGET_OBJECTS:qkern_formats>)
qkern_kernel_library(qkern_compiled STATIC "${sources}" qkern)
qkern_kernel_library(qkern_compiled_without_openmp STATIC "${sources}" qkern_without_openmp)
add_library(qkern::compiled ALIAS qkern_compiled)
set_target_properties(qkern_compiled PROPERTIES EXPORT_NAME compiled)
qkern_install_part(qkern_compiled "${CMAKE_INSTALL_LIBDIR}")

add_subdirectory(adapters/c)
if(SKBUILD_PROJECT_NAME STREQUAL "qkern")
  add_subdirectory(adapters/python)
endif()

set(QKERN_GGML_SOURCE "" CACHE PATH "llama.cpp's folder ggml, to build libggml-qkern.so for it")
if(QKERN_GGML_SOURCE)
  add_subdirectory(adapters/ggml)
endif()
