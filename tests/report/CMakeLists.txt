qkern_add_test(page_test SOURCES page_test.cpp LIBRARIES qkern_compare)
target_compile_options(page_test PRIVATE -O0)  # nothing here is hot, and it builds far faster

find_program(QKERN_CHROMIUM chromium)
add_test(NAME page_in_browser COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/in_browser.sh"
  $<TARGET_FILE:qkern-compare> "${QKERN_CHROMIUM}")
set_tests_properties(page_in_browser PROPERTIES TIMEOUT 120)
if(NOT QKERN_CHROMIUM)
  set_tests_properties(page_in_browser PROPERTIES DISABLED ON)
endif()
