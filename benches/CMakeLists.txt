option(QKERN_QUICK_BENCHES "Compile the programs quickly, to check them and not to time" OFF)
if(QKERN_QUICK_BENCHES)
  set(CMAKE_CXX_FLAGS_RELEASE "-O0 -DNDEBUG")
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
endif()

# Later folders attach their groups to qkern-bench, which suites/ creates.
foreach(folder IN ITEMS support runs harness workloads suites gguf forward peers compilers scan gpu compare)
  if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt")
    add_subdirectory(${folder})
  endif()
endforeach()
