# Embeds the scripts that --serve and --page add to each page.

if(NOT TRACEPIPE_TOOL)
  return()
endif()

function(tracepipe_embed_script name path)
  set(script ${PROJECT_SOURCE_DIR}/src/tool/${path})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
  file(READ ${script} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes ${bytes})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${name}.c
       CONTENT "const char tp_@name@[] = \"@bytes@\";\n" @ONLY)
  target_sources(tracepipe_core PRIVATE ${PROJECT_BINARY_DIR}/generated/${name}.c)
endfunction()

tracepipe_embed_script(connect_script target/browser/connect.js)
tracepipe_embed_script(agent_script record/page/agent.js)
