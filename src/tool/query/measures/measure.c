#include "tool/query/measures/measure.h"

const tp_measure *const tp_measures[] = {
    &tp_measure_time,       &tp_measure_alloc, &tp_measure_exceptions,
    &tp_measure_contention, &tp_measure_waits, NULL,
};

const char *tp_measure_name(const tp_measure *measure, const tp_profile *profile)
{
    return measure == &tp_measure_time ? tp_profile_clock(profile) : measure->name;
}

const char *tp_measure_title(const tp_measure *measure, const tp_profile *profile)
{
    return tp_profile_is_elapsed(profile) ? "elapsed" : tp_measure_name(measure, profile);
}
