/* The folder that --serve names: which file answers a request, and as what. */
#pragma once

#include "common/buffer.h"
#include "tool/base/error.h"

typedef struct tp_site {
    char *root; /* absolute, with no links in it */
    char *base; /* the path that index.html expects to be served under; begins and ends with '/' */
    char *page; /* the one to open, under `base`; "" for index.html */
} tp_site;

/* Takes a folder of static files, or the output of `dotnet publish` with them in wwwroot. Refuses a
 * folder with no page. Close the site after a failure too. */
bool tp_site_open_any(tp_site *site, const char *folder, tp_error *error);
/* The same, but it also refuses a .NET app that was built without diagnostics. */
bool tp_site_open(tp_site *site, const char *folder, tp_error *error);
void tp_site_close(tp_site *site);

/* The regular file inside the folder that the decoded `path` names, or NULL. Free it. A
 * `navigation` to no file gets index.html, since a single-page app has routes of its own. */
char *tp_site_find(const tp_site *site, const char *path, bool navigation);

#define TP_MIME_HTML "text/html; charset=utf-8"
#define TP_MIME_SCRIPT "text/javascript; charset=utf-8"
#define TP_MIME_TEXT "text/plain; charset=utf-8"

const char *tp_site_mime_type(const char *file);

/* The offset in an HTML document at which an added script runs before all of the page's own. */
size_t tp_site_script_offset(tp_cursor html);
