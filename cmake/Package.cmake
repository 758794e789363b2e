# The Python package of the build tree, and what `cmake --install` installs.

# `make` turns this on. Without it, binaries load their libraries from where the build found them.
option(PARKA_ISOLATE "Give the packages private copies of the toolchain's libraries" OFF)
# A sanitizer intercepts functions of libstdc++ by their usual names.
if(PARKA_SANITIZE)
  set(PARKA_ISOLATE OFF)
endif()
if(PARKA_ISOLATE)
  find_program(PARKA_PYTHON python3 REQUIRED)
endif()

# The build tree's package holds the library, and links to the package's sources.
set(package ${PROJECT_BINARY_DIR}/python/parka)
file(MAKE_DIRECTORY ${package})
file(GLOB python_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python/parka python/parka/*py*)
foreach(name ${python_sources})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/parka/${name} ${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR}/bin ${package}/bin SYMBOLIC)
get_property(private_libraries GLOBAL PROPERTY PARKA_PRIVATE_LIBRARIES)
list(REVERSE private_libraries)  # The modules first, and then the library that they load.
set(private_files ${private_libraries})
list(TRANSFORM private_files REPLACE "(.+)" "lib/parka/lib\\1-${PROJECT_VERSION}.so")
if(PARKA_ISOLATE)
  set(targets parka_c_api ${private_libraries})
  set(files lib/libparka.so ${private_files})
  foreach(target file IN ZIP_LISTS targets files)
    add_custom_command(OUTPUT ${package}/${file}
      COMMAND ${PARKA_PYTHON} -m tools.isolate $<TARGET_FILE:${target}> ${package}/${file}
              ${package}/lib/parka --copy
      DEPENDS ${target} ${PROJECT_SOURCE_DIR}/tools/isolate.py
      WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
      JOB_POOL isolate
      VERBATIM)
  endforeach()
  set_property(GLOBAL APPEND PROPERTY JOB_POOLS isolate=1)  # They share the copies.
  list(TRANSFORM files PREPEND ${package}/)
  add_custom_target(parka_python ALL DEPENDS ${files})
else()
  set_target_properties(parka_c_api PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package}/lib)
endif()

set_target_properties(parka_cli parka_c_api ${private_libraries} PROPERTIES
  INSTALL_RPATH_USE_LINK_PATH ON)
set_target_properties(parka_cli parka_c_api PROPERTIES INSTALL_RPATH $ORIGIN/../lib/parka)
set_target_properties(${private_libraries} PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS parka_cli parka_c_api RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(TARGETS ${private_libraries} LIBRARY DESTINATION lib/parka)
if(PARKA_ISOLATE)
  # A prefix takes the libraries along, so that it can move. auditwheel copies them into a wheel.
  install(CODE "
    get_filename_component(prefix \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\" ABSOLUTE)
    foreach(file bin/parka lib/libparka.so ${private_files})
      execute_process(
        COMMAND \"${PARKA_PYTHON}\" -m tools.isolate \"\${prefix}/\${file}\" \"\${prefix}/\${file}\"
                \"\${prefix}/lib/parka\" $<$<NOT:$<BOOL:${SKBUILD}>>:--copy>
        WORKING_DIRECTORY \"${PROJECT_SOURCE_DIR}\"
        COMMAND_ERROR_IS_FATAL ANY)
    endforeach()")
endif()

if(SKBUILD)
  install(PROGRAMS python/launcher.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME parka)
else()
  include(CMakePackageConfigHelpers)
  write_basic_package_version_file(parkaConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
  install(DIRECTORY include/ DESTINATION include)
  install(FILES cmake/parkaConfig.cmake ${PROJECT_BINARY_DIR}/parkaConfigVersion.cmake
    DESTINATION lib/cmake/parka)
endif()
