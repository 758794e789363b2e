# The C++ tests are in one program. The Python tests beside them need no building.
add_executable(parka_tests EXCLUDE_FROM_ALL)
parka_add_folders(parka_tests COLD common storage format core catalog connectors)
parka_add_folders(parka_tests COLD engine)
parka_add_folders(parka_tests faults)
target_include_directories(parka_tests PRIVATE .)
target_compile_definitions(parka_tests PRIVATE PARKA_CASES="${CMAKE_CURRENT_SOURCE_DIR}/sql/cases")
target_link_libraries(parka_tests PRIVATE parka_base GTest::gmock_main)
get_property(libraries GLOBAL PROPERTY PARKA_PRIVATE_LIBRARIES)
add_dependencies(parka_tests ${libraries})
if(PARKA_WITH_SQL)
  parka_add_folders(parka_tests COLD sql)
  target_link_libraries(parka_tests PRIVATE parka_sql)
  # test_answers.py runs thousands of queries through this one process.
  add_executable(parka_answers EXCLUDE_FROM_ALL sql/answers/answer_queries.cc)
  target_link_libraries(parka_answers PRIVATE parka_sql nlohmann_json::nlohmann_json)
  add_dependencies(parka_tests parka_answers)

  # tools/fuzz.py builds the fuzzer with clang. This target lets clang-tidy see it.
  add_library(parka_fuzz OBJECT EXCLUDE_FROM_ALL fuzz/parsers.cc)
  target_link_libraries(parka_fuzz PRIVATE parka_sql)
endif()
