# The viewer: its page built into the program, and its server in a program of its own.
pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)

file(GLOB page_files LIST_DIRECTORIES false CONFIGURE_DEPENDS src/view/page/*)
set(page_source ${PROJECT_BINARY_DIR}/page_files.c)
add_custom_command(OUTPUT ${page_source}
                   COMMAND ${CMAKE_COMMAND} "-DFILES=${page_files}" -DOUTPUT=${page_source}
                           -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
                   DEPENDS ${page_files} cmake/embed.cmake
                   VERBATIM)

target_sources(layer-view PRIVATE ${page_source})
target_include_directories(layer-view PRIVATE ${MICROHTTPD_INCLUDE_DIRS}) # for the names of statuses

add_library(server OBJECT src/cli/serve.c src/view/http/request.c src/view/http/server.c)
show_folder(server PUBLIC cli)
target_link_libraries(server PUBLIC layer-commands layer-record PkgConfig::MICROHTTPD)
add_executable(tracemill-view src/mpi/hand_over.c)
target_link_libraries(tracemill-view PRIVATE cli server)
