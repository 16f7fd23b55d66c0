xferkit_add_tests(views copies.cpp declarations.cpp jobs.cpp refusals.cpp scattered.cpp)

# Each likely slip must get exactly one error, which names the remedy.
foreach(slip NO_COUNT VOID NESTED)
  add_test(NAME views.slip.${slip}
    COMMAND ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_CXX_COMPILER} -DSLIP=${slip}
      "-DINCLUDES=$<TARGET_PROPERTY:xferkit,INTERFACE_INCLUDE_DIRECTORIES>"
      -P ${CMAKE_CURRENT_SOURCE_DIR}/slip.cmake)
  set_tests_properties(views.slip.${slip} PROPERTIES LABELS host)
endforeach()
