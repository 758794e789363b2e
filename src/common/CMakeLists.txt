add_library(parka_common OBJECT)
parka_add_folders(parka_common . options spill)
configure_file(build_options.h.in ${PROJECT_BINARY_DIR}/generated/common/build_options.h)
target_include_directories(parka_common PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_BINARY_DIR}/generated)
target_include_directories(parka_common SYSTEM PUBLIC ${xxhash_INCLUDE_DIR})
target_link_libraries(parka_common
  PUBLIC Arrow::arrow_shared Parquet::parquet_shared absl::strings absl::str_format absl::time
         libdeflate::libdeflate_shared nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE ${CMAKE_DL_LIBS})
