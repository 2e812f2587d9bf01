# Fails if a folder of benches/ includes one after it, or one group includes another.
#   cmake -DBENCHES=<folder> -P layers.cmake
cmake_minimum_required(VERSION 3.22)

# Any other folder, such as a group's or compare/, may include these and itself.
set(shared support runs harness workloads report race)

set(layer "(groups/[^/\">]+|[^/\">]+)/")
file(GLOB_RECURSE files RELATIVE "${BENCHES}" "${BENCHES}/*.[ch]" "${BENCHES}/*.[ch]pp")
if(NOT files)
  message(FATAL_ERROR "no source files in '${BENCHES}'")
endif()
foreach(file IN LISTS files)
  string(REGEX MATCH "^${layer}" folder "${file}")
  set(folder "${CMAKE_MATCH_1}")
  list(FIND shared "${folder}" level)
  list(SUBLIST shared 0 ${level} allowed)  # -1 takes them all
  file(STRINGS "${BENCHES}/${file}" includes REGEX "^ *# *include")
  foreach(line IN LISTS includes)
    if(line MATCHES "[\"<]\\.\\./")
      message(SEND_ERROR "${file} may not include by a relative path: ${line}")
    elseif(line MATCHES "[\"<]${layer}")
      set(included "${CMAKE_MATCH_1}")
      if(IS_DIRECTORY "${BENCHES}/${included}" AND NOT included STREQUAL folder
         AND NOT included IN_LIST allowed)
        message(SEND_ERROR "${file} may not include ${included}/: ${line}")
      endif()
    endif()
  endforeach()
endforeach()
