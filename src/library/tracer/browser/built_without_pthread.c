/*
 * The one file that is not bitcode. Compiled without -pthread, an object with a thread-local
 * variable makes the linker refuse shared memory, and name this file. Bitcode would take on the
 * program's features instead, and code that expects a single thread would run on several.
 */
_Thread_local char tp_page_thread_check;
