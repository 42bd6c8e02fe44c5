/* Tries what recording and reporting depend on, and says what to do about each that fails. */
#pragma once

#include "tool/symbols/symbol_search.h"
#include "tool/target/target.h"

typedef enum tp_verdict {
    TP_VERDICT_OK,
    TP_VERDICT_LIMITED, /* it works, with less to show */
    TP_VERDICT_FAILED,
} tp_verdict;

typedef struct tp_finding {
    const char *check; /* one word */
    tp_verdict verdict;
    char *text; /* what was found and, unless all is well, the fix */
} tp_finding;

typedef TP_VEC(tp_finding) tp_findings;

void tp_doctor_machine(tp_findings *findings);

/* Runs one short session in the target. A command is started, and ended again. */
void tp_doctor_target(tp_findings *findings, tp_target_options options,
                      const tp_symbol_search *search);

void tp_findings_free(tp_findings *findings);
