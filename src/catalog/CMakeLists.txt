add_library(parka_catalog OBJECT)
parka_add_folders(parka_catalog COLD . file glue hive sync)
target_link_libraries(parka_catalog PUBLIC parka_engine)
