parka_add_module(sql types functions)
parka_add_folders(parka_sql duckdb)
parka_add_folders(parka_sql COLD . parser analyzer statements procedures)
target_link_libraries(parka_sql
  PRIVATE absl::hash duckdb::duckdb ICU::i18n ICU::uc OpenSSL::Crypto pugixml::pugixml simdjson::simdjson ZLIB::ZLIB)
target_include_directories(parka_sql SYSTEM PRIVATE ${xxhash_INCLUDE_DIR})
