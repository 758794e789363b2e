add_library(parka_core OBJECT)
parka_add_folders(parka_core config schema keys merge timeline filegroup lock transaction)
target_link_libraries(parka_core PUBLIC parka_clients PRIVATE ZLIB::ZLIB)
