# Writes gpu-check/ in the working directory: the programs that `run` needs, with their libraries.
# The C and C++ runtimes and the vendor's libraries are those of the machine that runs it.
set(folder "${CMAKE_CURRENT_BINARY_DIR}/gpu-check")
set(programs "${KERNEL_TESTS}" "${SERVER_TESTS}" "${BENCH}" "${COMPARE}" "${WORKER}")
set(names kernel-tests server-tests qkern-bench qkern-compare qkern-gpu-worker)

# Earlier results stay. `run` comes last, so that a folder that has it is whole.
file(REMOVE_RECURSE "${folder}/run" "${folder}/bin" "${folder}/lib")
file(MAKE_DIRECTORY "${folder}/bin" "${folder}/lib")
foreach(program name IN ZIP_LISTS programs names)
  execute_process(COMMAND "${STRIP}" -o "${folder}/bin/${name}" "${program}" COMMAND_ERROR_IS_FATAL ANY)
endforeach()

file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs} RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc[+][+])[.]so" "^lib(cu|amdhip|roc)")
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  file(REAL_PATH "${library}" source)
  file(COPY_FILE "${source}" "${folder}/lib/${name}")
endforeach()

file(WRITE "${folder}/backend" "${BACKEND}\n")
file(COPY "${CMAKE_CURRENT_LIST_DIR}/run" DESTINATION "${folder}")
