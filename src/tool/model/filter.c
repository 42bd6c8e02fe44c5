#include "tool/model/filter.h"

#include "tool/base/text.h"
#include "tool/model/source_name.h"

static bool matches_any(const char *const *patterns, size_t count, const char *name,
                        const char *owner)
{
    for (size_t i = 0; i < count; i++)
        if (tp_function_matches(name, patterns[i]) || tp_text_matches(owner, patterns[i]))
            return true;
    return false;
}

bool tp_filter_includes(const tp_filter *filter, const char *name, const char *owner)
{
    return filter->include_count == 0 ||
           matches_any(filter->includes, filter->include_count, name, owner);
}

bool tp_filter_excludes(const tp_filter *filter, const char *name, const char *owner)
{
    return matches_any(filter->excludes, filter->exclude_count, name, owner);
}

bool tp_filter_is_named(const char *name, const char *pattern)
{
    return strchr(pattern, '*') ? tp_text_matches(name, pattern) : strcasecmp(name, pattern) == 0;
}
