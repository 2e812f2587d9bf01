# The fingerprint follows the sources and the toolchain, and nothing else.
function(fingerprint result source toolchain)
  file(WRITE fingerprint_source.txt "${source}")
  file(WRITE fingerprint_settings.cmake
    "set(sources fingerprint_source.txt)\nset(toolchain \"${toolchain}\")\n")
  execute_process(COMMAND "${CMAKE_COMMAND}" -DSETTINGS=fingerprint_settings.cmake
    -DOUTPUT=fingerprint_output.txt -P "${SCRIPT}" COMMAND_ERROR_IS_FATAL ANY)
  file(READ fingerprint_output.txt output)
  set(${result} "${output}" PARENT_SCOPE)
endfunction()

fingerprint(first "kernel" "hip gfx90a")
fingerprint(again "kernel" "hip gfx90a")
fingerprint(edited "kernel 2" "hip gfx90a")
fingerprint(retargeted "kernel" "hip gfx906")
if(NOT first STREQUAL again)
  message(FATAL_ERROR "the same inputs gave two fingerprints")
elseif(first STREQUAL edited)
  message(FATAL_ERROR "an edit left the fingerprint as it was")
elseif(first STREQUAL retargeted)
  message(FATAL_ERROR "another target left the fingerprint as it was")
endif()
