# The manual and shell completion, which the tool itself writes, and the packages.

if(NOT PROJECT_IS_TOP_LEVEL OR NOT TRACEPIPE_TOOL)
  return()
endif()

function(tracepipe_install_output destination)
  set(file ${PROJECT_BINARY_DIR}/share/${destination})
  get_filename_component(folder ${destination} DIRECTORY)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/${folder})
  add_custom_command(OUTPUT ${file} COMMAND tracepipe ${ARGN} > ${file} DEPENDS tracepipe)
  target_sources(manuals PRIVATE ${file})
  install(FILES ${file} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder})
endfunction()

if(NOT CMAKE_CROSSCOMPILING AND NOT TRACEPIPE_SANITIZE)
  add_custom_target(manuals ALL)
  tracepipe_install_output(man/man1/tracepipe.1 manual)
  tracepipe_install_output(bash-completion/completions/tracepipe completion bash)
  tracepipe_install_output(zsh/site-functions/_tracepipe completion zsh)
  tracepipe_install_output(fish/vendor_completions.d/tracepipe.fish completion fish)
endif()

# Links bin/NAME to a program that finds its other files beside its real path.
function(tracepipe_install_link name program)
  install(CODE "
    set(prefix \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\")
    if(EXISTS \"\${prefix}/${program}\")
      file(CREATE_LINK ../${program} \"\${prefix}/${CMAKE_INSTALL_BINDIR}/${name}\" SYMBOLIC)
    endif()")
endfunction()

if(NOT WIN32)
  set(scripts ${CMAKE_INSTALL_DATADIR}/tracepipe/scripts)
  install(PROGRAMS scripts/publish-with-diagnostics scripts/need DESTINATION ${scripts})
  install(FILES scripts/env.sh DESTINATION ${scripts})
  install(FILES scripts/needs/emscripten DESTINATION ${scripts}/needs)
  install(DIRECTORY scripts/dotnet-wasm DESTINATION ${scripts})
  tracepipe_install_link(tracepipe-publish-with-diagnostics ${scripts}/publish-with-diagnostics)

  # The library for Emscripten, if scripts/build-wasm has built it.
  set(emscripten ${CMAKE_INSTALL_DATADIR}/tracepipe/emscripten)
  install(DIRECTORY build/wasm/dist/ DESTINATION ${emscripten} USE_SOURCE_PERMISSIONS OPTIONAL)
  tracepipe_install_link(tracepipe-flags ${emscripten}/share/tracepipe/flags.mjs)
endif()

install(FILES LICENSE README.md ARCHITECTURE.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
# scripts/package writes the notices of the libraries that are linked in.
install(FILES ${PROJECT_BINARY_DIR}/THIRD-PARTY.txt TYPE DOC OPTIONAL)

set(CPACK_GENERATOR TGZ)
find_program(TRACEPIPE_DPKG_SHLIBDEPS dpkg-shlibdeps)
if(TRACEPIPE_DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_CONTACT "The tracepipe authors")
set(CPACK_PACKAGE_FILE_NAME tracepipe-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "curl, linux-perf")
include(CPack)
