add_library(parka_clients OBJECT)
parka_add_folders(parka_clients COLD . aws hbase hive zookeeper)
target_link_libraries(parka_clients PUBLIC parka_format)
