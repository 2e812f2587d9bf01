# libggml-qkern.so. The headers that a back end needs are not installed, so it takes ggml's source.
cmake_path(ABSOLUTE_PATH QKERN_GGML_SOURCE BASE_DIRECTORY "${PROJECT_SOURCE_DIR}" OUTPUT_VARIABLE ggml)
if(NOT EXISTS "${ggml}/src/ggml-cpu/traits.h")
  message(FATAL_ERROR "There is no ${ggml}/src/ggml-cpu/traits.h. Name llama.cpp's folder ggml.")
endif()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${ggml}/CMakeLists.txt")
file(STRINGS "${ggml}/CMakeLists.txt" version REGEX "^set\\(GGML_VERSION_(MAJOR|MINOR|PATCH) ")
string(REGEX MATCHALL "[0-9]+" version "${version}")
list(JOIN version . version)
# Source that was only unpacked inside some repository does not have that repository's commit.
execute_process(COMMAND git ls-files CMakeLists.txt
  WORKING_DIRECTORY "${ggml}" OUTPUT_VARIABLE tracked ERROR_QUIET)
set(commit "")
if(tracked)
  execute_process(COMMAND git rev-parse HEAD
    WORKING_DIRECTORY "${ggml}" OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()

add_library(ggml-qkern MODULE
  backend.cpp buffer.cpp device.cpp host.cpp operations.cpp stored_tensor.cpp unpacked.cpp)
qkern_own_target(ggml-qkern)
target_include_directories(ggml-qkern SYSTEM PRIVATE
  "${ggml}/include" "${ggml}/src" "${ggml}/src/ggml-cpu")
target_compile_definitions(ggml-qkern PRIVATE
  QKERN_GGML_VERSION="${version}" QKERN_GGML_COMMIT="${commit}")
# ggml lends it threads, so it takes no OpenMP runtime of its own.
target_link_libraries(ggml-qkern PRIVATE qkern_compiled_without_openmp ${CMAKE_DL_LIBS})
# ggml's list of buffer types points into the library until the process ends.
target_link_options(ggml-qkern PRIVATE LINKER:-z,nodelete LINKER:--exclude-libs,ALL)
set_target_properties(ggml-qkern PROPERTIES
  CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

if(DEFINED QKERN_LLAMA_LIBRARIES)
  add_subdirectory("${PROJECT_SOURCE_DIR}/tests/ggml" tests)
endif()
