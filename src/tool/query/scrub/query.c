#include "tool/query/scrub/query.h"

/* A file that cannot be read is reported when the query runs. */
static void learn_routes(tp_scrubber *scrubber, const char *path)
{
    tp_sink sink = tp_scrubber_learning_sink(scrubber);
    tp_reader *reader = tp_reader_new(
        &(tp_reader_options){.name = path, .sinks = &sink, .sink_count = 1, .time_order = true});
    tp_error ignored;
    (void)tp_reader_read_file(reader, path, &ignored);
    tp_reader_free(reader);
}

static void edit_event(void *self, tp_event *event)
{
    tp_scrub_event(self, event);
}

static const char *edit_thread_name(void *self, const char *name)
{
    return tp_scrub_thread_name(self, name);
}

static void free_scrubber(void *self)
{
    tp_scrubber_free(self);
}

tp_scrubber *tp_query_scrub(tp_query *query)
{
    tp_scrubber *scrubber = tp_scrubber_new();
    TP_EACH (file, query->inputs.files)
        if (!file->is_stream)
            learn_routes(scrubber, file->path);
    query->editor = (tp_event_editor){scrubber, edit_event, edit_thread_name};
    tp_query_add_analysis(query, (tp_analysis){.self = scrubber, .free = free_scrubber});
    return scrubber;
}
