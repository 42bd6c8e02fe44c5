#include "tool/query/time_bounds.h"

#include "tool/base/date.h"
#include "tool/base/text.h"

static const int64_t day_ns = 24LL * 60 * 60 * TP_NS_PER_S;

bool tp_parse_time_bound(const char *text, tp_time_bound *bound)
{
    *bound = (tp_time_bound){.origin = TP_TIME_OF_DAY, .text = text};
    if (tp_parse_date(text, &bound->ns))
        return true;
    text += strspn(text, " ");
    bound->origin = *text == '-' ? TP_TIME_BEFORE_END : TP_TIME_AFTER_START;
    return tp_parse_duration(text + (*text == '-'), &bound->ns);
}

int64_t tp_time_bound_settle(tp_time_bound bound, int64_t start_unix_ns, int64_t end_ns,
                             int64_t otherwise_ns)
{
    switch (bound.origin) {
    case TP_TIME_AFTER_START:
        return bound.ns;
    case TP_TIME_BEFORE_END:
        return end_ns - bound.ns;
    case TP_TIME_OF_DAY:
        return bound.ns - start_unix_ns;
    default:
        return otherwise_ns;
    }
}

/* When a recording ran, since 1970. */
static tp_time_range dates_of(const tp_trace *whole)
{
    int64_t start_ns = whole->header.start_unix_ns;
    return (tp_time_range){start_ns, (int64_t)((uint64_t)start_ns + (uint64_t)whole->span.to_ns)};
}

/* A time such as "9:05:00", on the UTC date of `unix_ns`. Free it. */
static char *with_date(const char *time, int64_t unix_ns, const char *zone)
{
    return tp_format("%.*sT%s%s%s", (int)strlen("YYYY-MM-DD"), tp_show_date(unix_ns).text,
                     strcspn(time, ":") == 1 ? "0" : "", time, zone);
}

/* The date and zone with which a time of day falls into the recording; or NULL. Free it. */
static char *find_date(const char *time, tp_time_range dates)
{
    static const char *const ZONES[] = {"", "Z"};
    for (size_t zone = 0; zone < TP_COUNT_OF(ZONES); zone++) {
        /* The local date is within a day of the UTC one, and a recording may pass midnight. */
        for (int64_t days = -1; days <= 2; days++) {
            int64_t on_day_ns = (int64_t)((uint64_t)dates.from_ns + (uint64_t)(days * day_ns));
            char *text = with_date(time, on_day_ns, ZONES[zone]);
            int64_t unix_ns;
            if (tp_parse_date(text, &unix_ns) && unix_ns >= dates.from_ns && unix_ns <= dates.to_ns)
                return text;
            free(text);
        }
    }
    return NULL;
}

static bool looks_like_time_of_day(tp_time_bound bound)
{
    return bound.origin == TP_TIME_AFTER_START && strchr(bound.text, ':');
}

static bool refuse_time_of_day(tp_time_bound from, const tp_trace *whole, tp_error *error)
{
    tp_time_range dates = dates_of(whole);
    char *found = find_date(from.text, dates);
    char *example = found ? found : with_date(from.text, dates.from_ns, " (add Z for UTC)");
    tp_error_set(error, TP_EXIT_FAILED,
                 "--from %s counts from the start, and the recording ends after %s. For a time of "
                 "day, give the date too: --from %s. The recording runs from %s to %s.",
                 from.text, tp_show_duration((double)whole->span.to_ns).text, example,
                 tp_show_date(dates.from_ns).text, tp_show_date(dates.to_ns).text);
    free(example);
    return false;
}

static bool check_late_start(tp_time_bound from, const tp_trace *whole, tp_notes *notes,
                             tp_error *error)
{
    tp_time_range dates = dates_of(whole);
    if (from.origin == TP_TIME_OF_DAY)
        return tp_fail(error, TP_EXIT_FAILED,
                       "--from %s is %s, but the recording runs from %s to %s. A time without a "
                       "zone is local.",
                       from.text, tp_show_date(from.ns).text, tp_show_date(dates.from_ns).text,
                       tp_show_date(dates.to_ns).text);
    if (looks_like_time_of_day(from))
        return refuse_time_of_day(from, whole, error);
    if (from.origin == TP_TIME_AFTER_START)
        tp_notes_warn(notes, "past_the_end", "--from %s lies past the end of the recording, at %s.",
                      from.text, tp_show_duration((double)whole->span.to_ns).text);
    return true;
}

/* A late end is harmless, unless a time of day was meant. */
static void note_late_end(tp_time_bound to, const tp_trace *whole, tp_notes *notes)
{
    char *meant = looks_like_time_of_day(to) ? find_date(to.text, dates_of(whole)) : NULL;
    if (meant)
        tp_notes_warn(notes, "past_the_end",
                      "--to %s counts from the start, so it leaves nothing out. Write --to %s for "
                      "the time of day.",
                      to.text, meant);
    free(meant);
}

bool tp_time_bounds_check(tp_time_bound from, tp_time_bound to, const tp_filter *filter,
                          const tp_trace *whole, tp_notes *notes, tp_error *error)
{
    if (filter->from_ns > whole->end_ns)
        return check_late_start(from, whole, notes, error);
    if (to.origin == TP_TIME_OF_DAY && filter->to_ns <= 0)
        return tp_fail(error, TP_EXIT_FAILED,
                       "--to %s is %s, but the recording starts at %s. A time without a zone is "
                       "local.",
                       to.text, tp_show_date(to.ns).text,
                       tp_show_date(whole->header.start_unix_ns).text);
    if (filter->to_ns > whole->end_ns)
        note_late_end(to, whole, notes);
    return true;
}
