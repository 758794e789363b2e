add_library(parka_engine OBJECT)
parka_add_folders(parka_engine scan write index metadata_table)
parka_add_folders(parka_engine . services upgrade erase iceberg)
target_link_libraries(parka_engine PUBLIC parka_core PRIVATE OpenSSL::Crypto)
