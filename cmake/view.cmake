# The viewer: its server, and its page built into the program.
pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)

file(GLOB view_sources CONFIGURE_DEPENDS src/view/*.c)
file(GLOB page_files LIST_DIRECTORIES false CONFIGURE_DEPENDS src/view/page/*)
set(page_source ${PROJECT_BINARY_DIR}/page_files.c)
add_custom_command(OUTPUT ${page_source}
                   COMMAND ${CMAKE_COMMAND} "-DFILES=${page_files}" -DOUTPUT=${page_source}
                           -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
                   DEPENDS ${page_files} cmake/embed.cmake
                   VERBATIM)

target_sources(cli PRIVATE ${view_sources} ${page_source})
target_link_libraries(cli PUBLIC PkgConfig::MICROHTTPD)
