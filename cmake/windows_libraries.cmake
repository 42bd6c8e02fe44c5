# Finds the libraries of the tracepipe program for Windows, as the target tracepipe_libraries.

find_path(TOOL_INCLUDE_DIR uv.h)
if(NOT TOOL_INCLUDE_DIR)
  message(FATAL_ERROR "The tracepipe program needs its libraries built for Windows. "
                      "Run ./dev windows to build them, or pass -DTRACEPIPE_TOOL=OFF for the library alone.")
endif()
target_include_directories(tracepipe_libraries SYSTEM INTERFACE ${TOOL_INCLUDE_DIR})
target_link_directories(tracepipe_libraries INTERFACE ${TOOL_INCLUDE_DIR}/../lib)
target_compile_definitions(tracepipe_libraries INTERFACE PCRE2_STATIC LWS_STATIC)
# The stack is as large as on Linux, for which the limits on nesting were chosen.
target_link_options(tracepipe_libraries INTERFACE -static LINKER:--no-insert-timestamp LINKER:--stack=8388608)
target_link_libraries(tracepipe_libraries INTERFACE
                      -lwebsockets_static -luv -ljansson -lzstd -lminizip -lxxhash -ldw -lpcre2-posix -lpcre2-8 -lz
                      -lstdc++ -lwinpthread -lbcrypt -liphlpapi -lntdll -lpsapi -luserenv -lws2_32)
