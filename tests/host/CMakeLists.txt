# What qkern does to the process around it, in a build with OpenMP and in one without.
add_library(host_cases OBJECT cases.cpp rendezvous.cpp)
qkern_test_target(host_cases)
target_compile_definitions(host_cases PRIVATE QKERN_COMPILED)
target_link_libraries(host_cases PRIVATE qkern_without_openmp)

set(cases
  pinned_thread_stays_pinned helpers_follow_the_affinity helpers_follow_the_float_mode
  exit_during_a_product main_ends_first first_call_as_a_thread_ends signals_stay_as_they_were
  quota_limits_the_threads sleeping_helpers_wake activations_are_quantized_together
  forked_child_has_helpers)
foreach(library IN ITEMS compiled compiled_without_openmp)
  add_executable(host_${library} $<TARGET_OBJECTS:host_cases>)
  qkern_test_target(host_${library})
  target_link_libraries(host_${library} PRIVATE qkern_${library})
  target_link_options(host_${library} PRIVATE LINKER:--wrap=fopen)
  add_test(NAME host_${library}
    COMMAND sh -c "for name; do timeout -s KILL 60 \"$0\" $name || { echo FAILED: $name; exit 1; }; done"
      $<TARGET_FILE:host_${library}> ${cases})
  set_tests_properties(host_${library} PROPERTIES ENVIRONMENT_MODIFICATION OMP_NUM_THREADS=unset:)
endforeach()
