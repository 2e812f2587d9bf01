# Fails if a folder of benches/ includes a sibling, or a shared layer includes one above it.
#   cmake -DBENCHES=<folder> -P layers.cmake
cmake_minimum_required(VERSION 3.22)

# Lowest first. Any other folder may include these and itself.
set(shared support runs harness workloads)

file(GLOB_RECURSE files RELATIVE "${BENCHES}" "${BENCHES}/*.[ch]" "${BENCHES}/*.[ch]pp")
if(NOT files)
  message(FATAL_ERROR "no source files in '${BENCHES}'")
endif()
foreach(file IN LISTS files)
  string(REGEX MATCH "^[^/]+" folder "${file}")
  list(FIND shared "${folder}" level)
  list(SUBLIST shared 0 ${level} allowed)  # -1 takes them all
  file(STRINGS "${BENCHES}/${file}" includes REGEX "^ *# *include")
  foreach(line IN LISTS includes)
    if(NOT line MATCHES "[\"<](\\.\\./)*([^/\">]+)/")
      continue()
    endif()
    set(included "${CMAKE_MATCH_2}")
    if(IS_DIRECTORY "${BENCHES}/${included}" AND NOT included STREQUAL folder
       AND NOT included IN_LIST allowed)
      message(SEND_ERROR "${file} may not include ${included}/: ${line}")
    endif()
  endforeach()
endforeach()
