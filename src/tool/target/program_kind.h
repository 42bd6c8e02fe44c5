/* Why a program that looks as if it could be traced has no diagnostic socket, judging by its file.
 */
#pragma once

/* The cause and the remedy, without a full stop; NULL if the file does not tell. */
const char *tp_program_lacks_diagnostics(const char *executable);
