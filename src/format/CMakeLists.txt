add_library(parka_format OBJECT)
parka_add_folders(parka_format . avro hfile log parquet)
target_link_libraries(parka_format
  PUBLIC parka_storage
  PRIVATE roaring::roaring Snappy::snappy utf8proc::utf8proc ZLIB::ZLIB)
