# The ways in that the README promises, each tried as a user would from outside this build.
if(CMAKE_CROSSCOMPILING)
  return()
endif()

get_target_property(xsimd_include_dirs xsimd INTERFACE_INCLUDE_DIRECTORIES)
list(GET xsimd_include_dirs 0 xsimd_include_dir)
if(xsimd_include_dir IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
  set(xsimd_include_dir "")
endif()
FetchContent_GetProperties(xsimd)

foreach(script IN ITEMS find_package fetch_content headers_alone c_library release_in_symbols
    readme_example norms_only named_formats wrong_dot set_up)
  add_test(NAME packaging_${script}
    COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/${script}.sh" WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set(environment
    "CXX=${CMAKE_CXX_COMPILER}" "CMAKE=${CMAKE_COMMAND}" "QKERN_BUILD=${PROJECT_BINARY_DIR}"
    "QKERN_HAS_PROGRAMS=$<BOOL:${QKERN_BUILD_BENCHES}>" "XSIMD_INCLUDE=${xsimd_include_dir}"
    "XSIMD_CONFIG=${xsimd_DIR}" "XSIMD_SOURCE=${xsimd_SOURCE_DIR}")
  set_tests_properties(packaging_${script} PROPERTIES LABELS packaging ENVIRONMENT "${environment}")
endforeach()

# Never built: it puts the consumer's source in compile_commands.json, for clang-tidy and editors.
add_library(packaging_consumer OBJECT EXCLUDE_FROM_ALL consumer/main.cpp)
qkern_test_target(packaging_consumer)
target_link_libraries(packaging_consumer PRIVATE qkern::qkern)
