cmake_minimum_required(VERSION 3.22)
file(STRINGS kernels/include/qkern/base/version.hpp qkern_release REGEX "^#define ")
string(REGEX MATCHALL "[0-9]+" qkern_release "${qkern_release}")
list(JOIN qkern_release . qkern_release)
project(qkern VERSION ${qkern_release} DESCRIPTION "Kernels for quantized inference" LANGUAGES CXX)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kernels/include/qkern/base/version.hpp)

option(QKERN_BUILD_BENCHES "Build qkern-bench and qkern-compare" ${PROJECT_IS_TOP_LEVEL})
option(QKERN_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(QKERN_INSTALL "Let cmake --install install qkern" ${PROJECT_IS_TOP_LEVEL})
option(QKERN_OPENMP "Keep to the application's OpenMP settings if the compiler has OpenMP" ON)
option(QKERN_WERROR "Treat warnings in qkern's own code as errors" OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  # The published figures are for the plain -O2 that most engines build with.
  string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
  # Most of a file's compile time is the headers of its libraries, so several read them together.
  set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile several of a target's files at once")
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 16 CACHE STRING "How many")
  set(CMAKE_CXX_EXTENSIONS OFF)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
endif()

include(GNUInstallDirs)
include(third_party/dependencies.cmake)
include(third_party/install.cmake)

add_library(qkern_without_openmp INTERFACE)
target_compile_features(qkern_without_openmp INTERFACE cxx_std_20)
target_include_directories(qkern_without_openmp INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/kernels/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/arena/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
qkern_require(xsimd)
include(third_party/mend_xsimd.cmake)
if("xsimd" IN_LIST QKERN_FETCHED_PACKAGES)
  # An installation cannot refer to the build tree, so it takes a copy of the headers instead.
  target_link_libraries(qkern_without_openmp INTERFACE $<BUILD_INTERFACE:xsimd>)
else()
  target_link_libraries(qkern_without_openmp INTERFACE xsimd)
endif()
find_package(Threads REQUIRED)
target_link_libraries(qkern_without_openmp INTERFACE Threads::Threads)
if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC does not align Windows' stack for the vectors that it puts there.
  target_compile_options(qkern_without_openmp INTERFACE -Wa,-muse-unaligned-vector-move,-mbig-obj)
endif()

add_library(qkern INTERFACE)
add_library(qkern::qkern ALIAS qkern)
target_link_libraries(qkern INTERFACE qkern_without_openmp)
if(QKERN_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
endif()
if(QKERN_OPENMP AND OpenMP_CXX_FOUND)
  target_link_libraries(qkern INTERFACE OpenMP::OpenMP_CXX)
endif()

# Gives one of qkern's own targets the project's language level and warnings.
function(qkern_own_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wconversion $<$<BOOL:${QKERN_WERROR}>:-Werror>)
endfunction()

add_subdirectory(kernels)
add_subdirectory(gpu)
if(QKERN_BUILD_BENCHES)
  add_subdirectory(benches)
endif()
if(QKERN_INSTALL)
  qkern_install_package()
endif()
if(QKERN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
