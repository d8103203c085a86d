# CPack runs this on the staged files, to lay them out as Debian does.
set(share ${CPACK_TEMPORARY_DIRECTORY}/Unspecified/usr/share)
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
set(doc ${share}/doc/tracemill)
configure_file(${doc}/LICENSE ${doc}/copyright COPYONLY)
string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${doc}/changelog "tracemill (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium\n\n"
     "  * Built from the source, whose history lists the changes.\n\n -- ${CPACK_PACKAGE_CONTACT}  ${date}\n")
file(GLOB pages ${share}/man/man1/*.1)
execute_process(COMMAND gzip -9n ${pages} ${doc}/changelog COMMAND_ERROR_IS_FATAL ANY)
if(EXISTS ${CPACK_TEMPORARY_DIRECTORY}/mpi)
  file(COPY ${doc}/copyright ${doc}/changelog.gz DESTINATION ${CPACK_TEMPORARY_DIRECTORY}/mpi/usr/share/doc/tracemill-mpi)
endif()
# Whatever the umask is.
execute_process(COMMAND chmod -R go=u,go-w ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)
