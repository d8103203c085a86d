# The manual pages, from Markdown, and the shell completion, from the program's tables of options.
set(help ${PROJECT_BINARY_DIR}/help)
file(MAKE_DIRECTORY ${help})

find_program(LOWDOWN lowdown)
if(LOWDOWN)
  file(GLOB pages CONFIGURE_DEPENDS docs/commands.md docs/commands/*.md)
  add_custom_command(OUTPUT ${help}/man1/tracemill.1
                     COMMAND ${PROJECT_SOURCE_DIR}/packaging/manual-pages ${LOWDOWN} ${PROJECT_VERSION}
                             ${PROJECT_SOURCE_DIR}/docs ${help}/man1
                     DEPENDS packaging/manual-pages ${pages}
                     VERBATIM)
  add_custom_target(manual ALL DEPENDS ${help}/man1/tracemill.1)
  install(DIRECTORY ${help}/man1 TYPE MAN)
else()
  message(STATUS "lowdown was not found, so this build makes no manual pages")
endif()

# Making the completion runs the program, so a cross build needs an emulator.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  return()
endif()
add_custom_command(OUTPUT ${help}/tracemill ${help}/_tracemill
                   COMMAND command --completion bash > ${help}/tracemill
                   COMMAND command --completion zsh > ${help}/_tracemill
                   DEPENDS command
                   VERBATIM)
add_custom_target(completion ALL DEPENDS ${help}/tracemill ${help}/_tracemill)
install(FILES ${help}/tracemill DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${help}/_tracemill DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
