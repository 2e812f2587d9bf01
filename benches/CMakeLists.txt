option(QKERN_QUICK_BENCHES "Compile the programs quickly, to check them and not to time" OFF)
if(QKERN_QUICK_BENCHES)
  set(CMAKE_CXX_FLAGS_RELEASE "-O0 -DNDEBUG")
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
endif()

add_subdirectory("${PROJECT_SOURCE_DIR}/examples/forward" forward)
# Each includes only those before it.
foreach(folder IN ITEMS support runs harness workloads report race groups compare)
  add_subdirectory(${folder})
endforeach()
