# Later folders attach their groups to qkern-bench, which suites/ creates.
foreach(folder IN ITEMS support runs harness workloads suites gguf forward peers compilers scan gpu compare)
  if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt")
    add_subdirectory(${folder})
  endif()
endforeach()
