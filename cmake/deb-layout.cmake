# CPack runs this on the staged files, to lay them out as Debian does.
set(share ${CPACK_TEMPORARY_DIRECTORY}/Unspecified/usr/share)
file(GLOB pages ${share}/man/man1/*.1)
execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
configure_file(${CPACK_RESOURCE_FILE_LICENSE} ${share}/doc/tracemill/copyright COPYONLY)
if(EXISTS ${CPACK_TEMPORARY_DIRECTORY}/mpi)
  file(COPY ${share}/doc/tracemill/copyright DESTINATION ${CPACK_TEMPORARY_DIRECTORY}/mpi/usr/share/doc/tracemill-mpi)
endif()
# Whatever the umask is.
execute_process(COMMAND chmod -R go=u,go-w ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)
