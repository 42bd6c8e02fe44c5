#include "tool/target/program_kind.h"

#include "tool/host/file.h"

#define SOCKET_NAME "dotnet-diagnostic"
#define NATIVE_AOT_SECTION "__managedcode"

/* With its terminator, as a table of names holds it. */
static bool has_name(const tp_mapped_file *file, const char *name)
{
    return memmem(file->bytes, file->size, name, strlen(name) + 1) != NULL;
}

static bool has_text(const tp_mapped_file *file, const char *text)
{
    return memmem(file->bytes, file->size, text, strlen(text)) != NULL;
}

static const char *judge(const tp_mapped_file *file)
{
    if (file->size == 0 || has_text(file, SOCKET_NAME))
        return NULL;
    if (has_name(file, NATIVE_AOT_SECTION))
        return "it is a Native AOT program that was published without "
               "<EventSourceSupport>true</EventSourceSupport>, so it has no events to give. Add "
               "that to its project, and publish it again";
    if (has_name(file, "tp_init") && !has_text(file, "libtracepipe.so"))
        return "it links libtracepipe's production flavour, which records nothing. Link "
               "tracepipe::tracepipe, or configure it with -DTRACEPIPE_DIAGNOSTICS=ON";
    return NULL;
}

const char *tp_program_lacks_diagnostics(const char *executable)
{
    tp_mapped_file file;
    tp_error unreadable;
    if (!tp_file_map(executable, &file, &unreadable))
        return NULL;
    const char *reason = judge(&file);
    tp_file_unmap(&file);
    return reason;
}
