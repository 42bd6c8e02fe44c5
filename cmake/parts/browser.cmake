# Embeds the script that --serve adds to each page.

if(NOT TRACEPIPE_TOOL)
  return()
endif()

set(connect_script ${PROJECT_SOURCE_DIR}/src/tool/target/browser/connect.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${connect_script})
file(READ ${connect_script} connect_bytes HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" connect_bytes ${connect_bytes})
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/connect_script.c
     CONTENT "const char tp_connect_script[] = \"@connect_bytes@\";\n" @ONLY)
target_sources(tracepipe_core PRIVATE ${PROJECT_BINARY_DIR}/generated/connect_script.c)
