add_library(parka_c_api SHARED)
parka_add_folders(parka_c_api COLD .)
set_target_properties(parka_c_api PROPERTIES OUTPUT_NAME parka)
target_include_directories(parka_c_api PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(parka_c_api PRIVATE parka_base)
target_link_options(parka_c_api PRIVATE LINKER:--no-undefined
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
