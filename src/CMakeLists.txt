# One target for each folder, from the bottom up. A folder may include only the folders that its
# target links to, directly or through others; tests/test_project.py checks that.
parka_add_private_library(base)
foreach(folder common storage format clients core engine catalog connectors)
  add_subdirectory(${folder})
  target_link_libraries(parka_base PUBLIC parka_${folder})
endforeach()

# What needs a large library is loaded at first use: see common/module.h.
parka_add_module(curl storage/curl)
target_link_libraries(parka_curl PRIVATE CURL::libcurl)
if(PARKA_WITH_KERBEROS)
  parka_add_module(gssapi storage/gssapi)
  target_link_libraries(parka_gssapi PRIVATE gssapi_krb5::gssapi_krb5)
endif()
if(PARKA_WITH_S3)
  parka_add_module(aws storage/aws storage/s3 clients/aws_sdk)
  target_link_libraries(parka_aws
    PRIVATE aws-cpp-sdk-s3 aws-cpp-sdk-sts aws-cpp-sdk-core AWS::aws-crt-cpp)
endif()
if(PARKA_WITH_KAFKA)
  parka_add_module(kafka connectors/kafka)
  target_link_libraries(parka_kafka PRIVATE rdkafka::rdkafka simdjson::simdjson)
endif()
if(PARKA_WITH_SQL)
  add_subdirectory(sql)
endif()

add_subdirectory(c_api)
add_subdirectory(cli)
get_property(libraries GLOBAL PROPERTY PARKA_PRIVATE_LIBRARIES)
add_dependencies(parka_c_api ${libraries})
add_dependencies(parka_cli ${libraries})
