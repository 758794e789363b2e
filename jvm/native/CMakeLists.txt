# Only `make jar` builds this, so nothing else needs a JDK.
add_library(parka_jni SHARED EXCLUDE_FROM_ALL arrow_memory.cc java_values.cc operations.cc)
target_include_directories(parka_jni SYSTEM PRIVATE ${PARKA_JNI_HEADERS} ${PARKA_JNI_HEADERS}/linux)
target_link_libraries(parka_jni PRIVATE parka_c_api)
set_target_properties(parka_jni PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
