add_executable(parka_cli)
parka_add_folders(parka_cli COLD . sql_shell)
set_target_properties(parka_cli PROPERTIES OUTPUT_NAME parka)
target_link_libraries(parka_cli PRIVATE parka_base CLI11::CLI11 edit::edit)
