# A user's project. It fetches qkern if QKERN_URL is set, and otherwise looks for an installed copy.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(QKERN_URL)
  include(FetchContent)
  FetchContent_Declare(qkern GIT_REPOSITORY "${QKERN_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(qkern)
else()
  find_package(qkern 0.1 REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE qkern::qkern)

install(TARGETS consumer)

# An installed library has been built; a fetched one would take minutes.
if(TARGET qkern::compiled AND NOT QKERN_URL)
  add_executable(compiled_consumer main.cpp)
  target_link_libraries(compiled_consumer PRIVATE qkern::compiled)
  add_custom_command(TARGET compiled_consumer POST_BUILD COMMAND compiled_consumer)
endif()
