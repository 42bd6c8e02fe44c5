# OpenSSL, which libwebsockets brings anyway, checks the hashes of PDBs and source files.

if(TRACEPIPE_TOOL AND NOT TRACEPIPE_STATIC)
  target_link_libraries(tracepipe_core PUBLIC crypto)
endif()
