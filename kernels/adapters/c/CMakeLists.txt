# libqkern, the library behind <qkern/qkern.h>.
add_library(qkern_c SHARED files.cpp products.cpp status.cpp weights.cpp)
add_library(qkern::c ALIAS qkern_c)
qkern_own_target(qkern_c)
target_compile_definitions(qkern_c PRIVATE QKERN_BUILDING_C_LIBRARY QKERN_VERSION="${PROJECT_VERSION}")
target_link_libraries(qkern_c PRIVATE qkern_compiled_without_openmp)
target_include_directories(qkern_c INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/kernels/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# The soname changes only if a program that was linked against an earlier one would break.
set_target_properties(qkern_c PROPERTIES
  OUTPUT_NAME qkern EXPORT_NAME c VERSION ${PROJECT_VERSION} SOVERSION 0 INTERFACE_COMPILE_FEATURES "")
if(NOT PROJECT_IS_TOP_LEVEL AND NOT QKERN_INSTALL)
  set_target_properties(qkern_c PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
if(APPLE)
  target_link_options(qkern_c PRIVATE "LINKER:-exported_symbols_list,${CMAKE_CURRENT_SOURCE_DIR}/exports.txt")
elseif(NOT WIN32)
  # Each unloading would lose two of the process's thread keys.
  target_link_options(qkern_c PRIVATE LINKER:-z,nodelete
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
endif()

qkern_install_part(qkern_c "$<IF:$<PLATFORM_ID:Windows>,${CMAKE_INSTALL_BINDIR},${CMAKE_INSTALL_LIBDIR}>")
if(QKERN_INSTALL)
  # Relative, so that the prefix can be moved.
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR
    BASE_DIRECTORY "${CMAKE_INSTALL_FULL_LIBDIR}" OUTPUT_VARIABLE headers_from_libraries)
  configure_file(qkern.pc.in qkern.pc @ONLY)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/qkern.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
  install(FILES "${PROJECT_SOURCE_DIR}/examples/multiply.c" TYPE DOC)
endif()
