#include "tool/record/backlog_filter.h"

#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/host/queued_stream.h"

enum {
    PRECIOUS_BACKLOG_BYTES = (TP_WRITE_QUEUE_BACKLOG_BYTES + TP_WRITE_QUEUE_LIMIT_BYTES) / 2
};

bool tp_backlog_filter_drops(tp_backlog_filter *filter, bool is_precious)
{
    size_t limit = is_precious ? PRECIOUS_BACKLOG_BYTES : TP_WRITE_QUEUE_BACKLOG_BYTES;
    if (tp_queued_stream_backlog(filter->stream) <= limit)
        return false;
    if (filter->dropped++ == 0)
        tp_log_warning("the reader of the output is %s behind. What comes is left out until it "
                       "catches up.",
                       tp_show_bytes((double)limit).text);
    return true;
}

void tp_backlog_filter_report(const tp_backlog_filter *filter, const char *things)
{
    if (filter->dropped)
        tp_log_warning("%s %s were left out, because the reader of the output was too slow. Write "
                       "to a file, or ask for fewer.",
                       tp_show_count(filter->dropped).text, things);
}
