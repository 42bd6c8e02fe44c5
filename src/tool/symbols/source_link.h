/* Source Link: the JSON in a PDB that maps the paths of the build to URLs. */
#pragma once

#include "common/cursor.h"

/* The http or https URL of a document, or NULL if the map has none or is damaged. Free it. */
char *tp_source_link_url(tp_cursor json, const char *path);
