add_library(parka_clients OBJECT)
parka_add_folders(parka_clients . aws hbase hive zookeeper)
target_link_libraries(parka_clients PUBLIC parka_format)
