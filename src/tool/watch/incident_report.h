/* The summary and the page of an incident, made by running `report` and `view` on its folder. */
#pragma once

#include <stdbool.h>

#define TP_INCIDENT_SUMMARY "summary.txt"
#define TP_INCIDENT_PAGE "page.html"

typedef struct tp_incident_report_options {
    const char *folder;  /* all of these must last until it is done */
    const char *symbols; /* see process_options.h */
    unsigned rules;      /* a bit for each tp_trigger_kind that fired */
    const char *const *report_options;
    bool scrubs;
} tp_incident_report_options;

typedef struct tp_incident_report tp_incident_report;

/* Appends to the summary. */
tp_incident_report *tp_incident_report_start(const tp_incident_report_options *options);
bool tp_incident_report_is_done(const tp_incident_report *report);
/* Makes it be done soon, without the page. */
void tp_incident_report_abandon(tp_incident_report *report);
/* It must be done. */
void tp_incident_report_free(tp_incident_report *report);
