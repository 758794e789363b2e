cmake_minimum_required(VERSION 3.28)
project(parka VERSION 0.1.0 LANGUAGES C CXX)

option(PARKA_WITH_SQL "SQL, filters, transforms and validators, on DuckDB" ON)
option(PARKA_WITH_KAFKA "Ingesting from Kafka, with librdkafka" ON)
option(PARKA_WITH_S3 "Tables on S3, Glue and DynamoDB's lock, with the AWS SDK" ON)
option(PARKA_WITH_HDFS "Tables on HDFS, over WebHDFS" ON)
option(PARKA_WITH_KERBEROS "Kerberos for HDFS and the Hive Metastore, with MIT's GSSAPI" ON)
option(PARKA_WITH_HBASE "The HBase index" ON)
option(PARKA_BUILD_TESTS "The C++ tests, with GoogleTest" ON)
set(PARKA_DUCKDB_HEADERS "$ENV{PARKA_DUCKDB_HEADERS}" CACHE PATH
  "DuckDB's source tree, for its C++ headers")
set(PARKA_TRIMMED_ARROW "" CACHE PATH "A folder with the libarrow that tools/trim_arrow.py makes")
set(PARKA_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Sources.cmake)

add_subdirectory(src)
include(cmake/Package.cmake)
if(PARKA_BUILD_TESTS)
  add_subdirectory(tests)
endif()
