include(native_cpu.cmake)

add_test(NAME native_cpu COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/moved_build.sh"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_tests_properties(native_cpu PROPERTIES LABELS packaging
  ENVIRONMENT "CMAKE=${CMAKE_COMMAND};CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR}")
