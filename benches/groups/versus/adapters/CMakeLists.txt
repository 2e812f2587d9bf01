# Each library is a plug-in of its own, so that those with clashing symbols can meet in one run.
# qkern-bench looks for them in ../lib/qkern, in the build tree and once installed.
function(qkern_add_plugin name source library)
  set(target qkern_plugin_${name})
  add_library(${target} MODULE ${source})
  qkern_own_target(${target})
  target_include_directories(${target} PRIVATE
    "${PROJECT_SOURCE_DIR}/benches" "${PROJECT_SOURCE_DIR}/kernels/include")
  target_link_libraries(${target} PRIVATE ${library})
  # The old kind of search path also finds the libraries that the peer's own depend on.
  target_link_options(${target} PRIVATE "LINKER:--disable-new-dtags,--exclude-libs,ALL")
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} CXX_VISIBILITY_PRESET hidden INSTALL_RPATH_USE_LINK_PATH ON
    LIBRARY_OUTPUT_DIRECTORY "$<TARGET_FILE_DIR:qkern-bench>/../lib/qkern")
  cmake_path(SET installed_folder NORMALIZE "${CMAKE_INSTALL_BINDIR}/../lib/qkern")
  if(QKERN_INSTALL)
    install(TARGETS ${target} DESTINATION "${installed_folder}" OPTIONAL)
  endif()
endfunction()

qkern_add_plugin(qkern qkern.cpp qkern::compiled)

foreach(peer IN ITEMS ggml ik xnnpack)
  if(NOT TARGET qkern_peer_${peer})
    continue()
  endif()
  message(STATUS "versus: found ${peer}")
  set(source ${peer}.cpp)
  if(peer STREQUAL "xnnpack" AND NOT QKERN_XNNPACK_IS_CURRENT)
    set(source xnnpack_2022.cpp)
  endif()
  qkern_add_plugin(${peer} ${source} qkern_peer_${peer})
  add_dependencies(qkern-bench qkern_plugin_${peer})
endforeach()
