# The manual pages and the shell completion. Making them runs the program, so a cross build needs an emulator.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  return()
endif()

set(help ${PROJECT_BINARY_DIR}/help)
file(GLOB help_sources CONFIGURE_DEPENDS packaging/help/*)
add_custom_command(OUTPUT ${help}/made
                   COMMAND ${PROJECT_SOURCE_DIR}/packaging/help/generate ${help} ${CMAKE_CROSSCOMPILING_EMULATOR}
                           $<TARGET_FILE:command>
                   COMMAND ${CMAKE_COMMAND} -E touch ${help}/made
                   DEPENDS command ${help_sources}
                   VERBATIM)
add_custom_target(manual ALL DEPENDS ${help}/made)

install(DIRECTORY ${help}/man1 TYPE MAN)
install(FILES ${help}/tracemill DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${help}/_tracemill DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
