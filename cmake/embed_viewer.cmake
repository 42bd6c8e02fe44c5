# Turns web/viewer into two C strings: the page before its data, and after.
# Usage: cmake -DVIEWER=web/viewer -DOUTPUT=page.c -P embed_viewer.cmake
#
# The modules become one script by losing their imports and exports, so their top-level names must
# differ, and only main.js, which comes last, may use another module while it loads.
cmake_minimum_required(VERSION 3.20)

file(GLOB modules RELATIVE ${VIEWER} ${VIEWER}/*.js)
list(REMOVE_ITEM modules main.js types.js)
set(SCRIPT "")
foreach(module IN LISTS modules ITEMS main.js)
  file(READ ${VIEWER}/${module} text)
  string(REGEX REPLACE "\nimport [^;]*;" "" text "${text}")
  string(REPLACE "\nexport " "\n" text "${text}")
  string(APPEND SCRIPT "${text}")
endforeach()

file(READ ${VIEWER}/style.css STYLE)
file(READ ${VIEWER}/index.html page)
if(NOT page MATCHES "^(.*)@DATA@(.*)$")
  message(FATAL_ERROR "index.html has no place for the data")
endif()
set(before_data "${CMAKE_MATCH_1}")
set(after_data "${CMAKE_MATCH_2}")

set(source "")
foreach(part before_data after_data)
  string(CONFIGURE "${${part}}" text @ONLY)
  string(HEX "${text}" bytes)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
  string(APPEND source "const char tp_page_${part}[] = {${bytes}0};\n")
endforeach()
file(WRITE ${OUTPUT} "${source}")
