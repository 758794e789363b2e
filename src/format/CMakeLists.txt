add_library(parka_format OBJECT)
parka_add_folders(parka_format . avro hfile log parquet)
# The codecs' loops gain from being vectorized. Elsewhere that only lengthens the build.
if(NOT PARKA_SANITIZE)
  target_compile_options(parka_format PRIVATE $<$<CONFIG:Release>:-O3>)
endif()
target_link_libraries(parka_format
  PUBLIC parka_storage
  PRIVATE roaring::roaring Snappy::snappy utf8proc::utf8proc ZLIB::ZLIB)
