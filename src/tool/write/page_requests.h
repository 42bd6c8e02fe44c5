/* The data of the page's Requests tab. web/viewer/requests.js describes it. */
#pragma once

#include "tool/query/requests/report.h"

typedef struct tp_page_requests tp_page_requests;

/* Adds its analysis to the query, and makes the query's samples keep their requests. */
tp_page_requests *tp_page_requests_new(tp_query *query);
void tp_page_requests_free(tp_page_requests *requests);

/* Call it after the run. Chooses what to show, and adds the notes on it. False if there are no
 * requests, and the rest must then not be called. */
bool tp_page_requests_settle(tp_page_requests *requests, tp_notes *notes);

/* Calls `mark` with each line of code that the tab names. */
void tp_page_requests_each_line(const tp_page_requests *requests,
                                void (*mark)(void *self, const char *file, uint32_t line),
                                void *self);

/* A sample's index in the data's "groups": its request if the tab shows that one, else its route.
 */
uint32_t tp_page_requests_group(const tp_page_requests *requests, const tp_label_table *labels,
                                tp_label_set set);

/* The member "requests". Its times count from the start of the trace. */
void tp_page_requests_write(tp_json *json, const tp_page_requests *requests);
