# qkern::compiled: the same library with its kernels compiled once, so that calling files are quick.
set(QKERN_COMPILED_SOURCES
  "${CMAKE_CURRENT_SOURCE_DIR}/compiled/formats.cpp" "${CMAKE_CURRENT_SOURCE_DIR}/compiled/entries.cpp")
set(QKERN_COMPILED_SOURCES ${QKERN_COMPILED_SOURCES} PARENT_SCOPE)

add_library(qkern_compiled STATIC ${QKERN_COMPILED_SOURCES})
add_library(qkern::compiled ALIAS qkern_compiled)
qkern_own_target(qkern_compiled)
target_link_libraries(qkern_compiled PUBLIC qkern)
target_compile_definitions(qkern_compiled PUBLIC QKERN_COMPILED)
# Sections let --gc-sections drop the formats that a program does not name. The alignment keeps an
# edit elsewhere from moving a loop across a cache line.
target_compile_options(qkern_compiled PRIVATE
  -Wshadow -ffunction-sections -fdata-sections -falign-functions=64 -falign-loops=64)
set_target_properties(qkern_compiled PROPERTIES
  EXPORT_NAME compiled POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
if(NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(qkern_compiled PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

set(QKERN_GGML_SOURCE "" CACHE PATH "llama.cpp's folder ggml, to build libggml-qkern.so for it")
if(QKERN_GGML_SOURCE)
  add_subdirectory(adapters/ggml)
endif()
