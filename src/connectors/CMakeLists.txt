add_library(parka_connectors OBJECT)
parka_add_folders(parka_connectors files ingest streamer export jobs statements distributed)
target_link_libraries(parka_connectors PUBLIC parka_catalog PRIVATE iconv::iconv simdjson::simdjson)
