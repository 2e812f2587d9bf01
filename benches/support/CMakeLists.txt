qkern_require(fmt Boost)

# The part that the installed qkern::bench_main carries inside it.
add_library(qkern_support_objects OBJECT
  columns.cpp descriptors.cpp filter.cpp progress.cpp result_file.cpp text.cpp)
qkern_own_target(qkern_support_objects)
set_target_properties(qkern_support_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(qkern_support_objects PRIVATE "${PROJECT_SOURCE_DIR}/benches")
target_link_libraries(qkern_support_objects PRIVATE fmt::fmt-header-only)

add_library(qkern_support STATIC
  alternation.cpp process.cpp row_name.cpp statistics.cpp symbols.cpp
  $<TARGET_OBJECTS:qkern_support_objects>)
qkern_own_target(qkern_support)
target_include_directories(qkern_support PUBLIC "${PROJECT_SOURCE_DIR}/benches")
target_link_libraries(qkern_support PRIVATE Boost::headers fmt::fmt ${CMAKE_DL_LIBS})
