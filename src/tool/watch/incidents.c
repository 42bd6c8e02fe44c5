#include "tool/watch/incidents.h"

#include "tool/base/log.h"
#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/host/folder.h"
#include "tool/read/chunk_names.h"
#include "tool/watch/incident_report.h"

#include <inttypes.h>
#include <time.h>
#include <xxhash.h>

static const int64_t least_quiet_ns = 10LL * TP_NS_PER_S;

enum {
    MAX_REASONS = 20,
    /* Beyond this many, the rules that may fire again are forgotten. */
    QUIET_RULES_KEPT = 1024,
};

typedef enum incident_state {
    INCIDENT_COLLECTING,
    INCIDENT_COLLECTED,
    INCIDENT_REPORTING,
    INCIDENT_DONE,
} incident_state;

typedef struct tp_incident {
    char *path;
    char *symbols; /* or NULL */
    uint64_t number;
    incident_state state;
    uint64_t process;
    int64_t from_ns;
    int64_t until_ns;
    bool has_process_ended;
    unsigned rules;
    size_t reasons;
    uint64_t bytes;
} tp_incident;

static bool is_ours(tp_incidents *incidents, const char *path)
{
    static const char *const ENDINGS[] = {TP_CHUNK_COMPRESSED_ENDING, TP_CHUNK_PLAIN_ENDING};
    for (size_t i = 0; i < TP_COUNT_OF(ENDINGS); i++) {
        uint64_t number;
        char *stem =
            tp_watch_folder_recognise(incidents->options.folder, path, ENDINGS[i], &number);
        bool is_chunk = stem != NULL;
        free(stem);
        if (is_chunk)
            return true;
    }
    const char *name = tp_path_base(path);
    return strcmp(name, TP_INCIDENT_SUMMARY) == 0 || strcmp(name, TP_INCIDENT_PAGE) == 0;
}

static tp_paths own_files(tp_incidents *incidents, const tp_incident *incident)
{
    tp_paths paths = {0};
    (void)tp_folder_list(incident->path, &paths);
    size_t kept = 0;
    TP_EACH (path, paths) {
        if (is_ours(incidents, *path))
            paths.items[kept++] = *path;
        else
            free(*path);
    }
    paths.count = kept;
    return paths;
}

static void measure(tp_incidents *incidents, tp_incident *incident)
{
    tp_paths paths = own_files(incidents, incident);
    incident->bytes = 0;
    TP_EACH (path, paths)
        incident->bytes += tp_file_stat(*path).size;
    tp_paths_free(&paths);
}

static void free_incident(tp_incident *incident)
{
    free(incident->path);
    free(incident->symbols);
    free(incident);
}

/* What somebody has put into the folder stays, and with it the folder. */
static void delete_incident(tp_incidents *incidents, tp_incident *incident)
{
    tp_paths paths = own_files(incidents, incident);
    TP_EACH (path, paths)
        (void)tp_file_remove(*path);
    tp_paths_free(&paths);
    (void)tp_folder_remove(incident->path);
    free_incident(incident);
}

static int compare_numbers(const void *left, const void *right)
{
    return TP_COMPARE((*(tp_incident *const *)left)->number,
                      (*(tp_incident *const *)right)->number);
}

static void take_over(tp_incidents *incidents, const char *path)
{
    tp_incident found = {0};
    char *stem = tp_watch_folder_recognise(incidents->options.folder, path, "", &found.number);
    if (!stem)
        return;
    free(stem);
    found.path = tp_strdup(path);
    measure(incidents, &found);
    if (found.bytes == 0) {
        free(found.path);
        return;
    }
    char *page = tp_format("%s/" TP_INCIDENT_PAGE, path);
    found.state = tp_file_stat(page).size > 0 ? INCIDENT_DONE : INCIDENT_COLLECTED;
    free(page);
    tp_incident *incident = tp_alloc(1, sizeof *incident);
    *incident = found;
    TP_PUSH(incidents->all, incident);
}

void tp_incidents_open(tp_incidents *incidents, const tp_incidents_options *options)
{
    *incidents = (tp_incidents){.options = *options};
    tp_paths paths = {0};
    (void)tp_folder_list(options->folder->incidents, &paths);
    TP_EACH (path, paths)
        take_over(incidents, *path);
    tp_paths_free(&paths);
    TP_SORT(incidents->all, compare_numbers);
}

void tp_incidents_free(tp_incidents *incidents)
{
    TP_EACH (incident, incidents->all)
        free_incident(*incident);
    TP_VEC_FREE(incidents->all);
    tp_map_free(&incidents->quiet_until);
}

static void link_chunk(tp_incident *incident, const tp_stored_chunk *chunk)
{
    if (incident->state != INCIDENT_COLLECTING || chunk->process != incident->process ||
        chunk->end_ns <= incident->from_ns || chunk->start_ns >= incident->until_ns)
        return;
    char *path = tp_format("%s/%s", incident->path, tp_path_base(chunk->path));
    int cause = tp_file_link_or_copy(chunk->path, path);
    tp_error error;
    if (cause && !tp_file_fail(&error, path, "write", cause))
        tp_log_warning("%s", error.message);
    incident->bytes += chunk->bytes;
    free(path);
}

void tp_incidents_add_chunk(tp_incidents *incidents, const tp_stored_chunk *chunk)
{
    TP_EACH (incident, incidents->all)
        link_chunk(*incident, chunk);
}

static void add_reason(tp_incident *incident, const tp_firing *firing)
{
    incident->rules |= 1U << firing->rule->kind;
    if (incident->reasons++ >= MAX_REASONS)
        return;
    char *path = tp_format("%s/" TP_INCIDENT_SUMMARY, incident->path);
    FILE *summary =
        tp_file_open(path, incident->reasons == 1 ? TP_FILE_CREATE_PRIVATE : TP_FILE_APPEND);
    free(path);
    if (!summary)
        return;
    char stamp[sizeof "-2147483648-MM-DDTHH:MM:SSZ"];
    time_t seconds = (time_t)(tp_now_unix_ns() / TP_NS_PER_S);
    struct tm utc;
    strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&seconds, &utc));
    char *line = tp_format("%s  %s (process %" PRIu32 ")  %s: %s", stamp, firing->title,
                           firing->pid, firing->rule->text, firing->detail);
    tp_text_print(summary, line);
    fputc('\n', summary);
    free(line);
    fclose(summary);
}

static tp_incident *start_incident(tp_incidents *incidents, const tp_firing *firing)
{
    const tp_incidents_options *options = &incidents->options;
    char *label = tp_format("%s-%" PRIu32 "-%s", firing->title, firing->pid,
                            tp_rule_word(firing->rule->kind));
    char *stem = tp_watch_folder_new_stem(options->folder, tp_now_unix_ns(), label);
    char *path = tp_watch_folder_path(options->folder, options->folder->incidents, stem, "");
    free(stem);
    free(label);
    int cause = tp_folder_create(path, true);
    tp_error error;
    if (cause && !tp_file_fail(&error, path, "create", cause)) {
        tp_log_warning("%s", error.message);
        free(path);
        return NULL;
    }
    tp_incident *incident = tp_alloc(1, sizeof *incident);
    *incident = (tp_incident){.path = path,
                              .symbols = firing->symbols ? tp_strdup(firing->symbols) : NULL,
                              .process = firing->process,
                              .from_ns = tp_now_ns() - options->before_ns,
                              .until_ns = tp_now_ns() + options->after_ns};
    TP_PUSH(incidents->all, incident);
    incidents->started_count++;
    TP_EACH (chunk, options->chunks->finished)
        link_chunk(incident, *chunk);
    tp_log_note("Incident in %s (process %" PRIu32 "): %s.", firing->title, firing->pid,
                firing->detail);
    return incident;
}

static void forget_quiet_rules(tp_map *quiet_until, int64_t now_ns)
{
    tp_map kept = {0};
    const tp_map_entry *entry;
    for (size_t position = 0; (entry = tp_map_next(quiet_until, &position));)
        if ((int64_t)entry->value > now_ns)
            *tp_map_at(&kept, entry->key) = entry->value;
    tp_map_free(quiet_until);
    *quiet_until = kept;
}

/* Each firing renews the wait, so a lasting condition is one incident. */
static bool is_repeat(tp_incidents *incidents, const tp_firing *firing)
{
    int64_t now_ns = tp_now_ns();
    int64_t quiet_ns = incidents->options.before_ns + incidents->options.after_ns;
    uint64_t rule = tp_hash_mix((uintptr_t)firing->rule, firing->is_crash);
    uint64_t *until_ns =
        tp_map_at(&incidents->quiet_until, XXH64(firing->title, strlen(firing->title), rule));
    bool is_too_soon = now_ns < (int64_t)*until_ns;
    *until_ns = (uint64_t)(now_ns + TP_MAX(quiet_ns, least_quiet_ns));
    if (incidents->quiet_until.count > QUIET_RULES_KEPT)
        forget_quiet_rules(&incidents->quiet_until, now_ns);
    return is_too_soon;
}

void tp_incidents_fire(tp_incidents *incidents, const tp_firing *firing)
{
    if (firing->rule->kind != TP_RULE_SIGNAL && is_repeat(incidents, firing))
        return;
    tp_incident *incident = NULL;
    TP_EACH (open, incidents->all)
        if ((*open)->process == firing->process && tp_now_ns() < (*open)->until_ns)
            incident = *open;
    incident = incident ? incident : start_incident(incidents, firing);
    if (incident)
        add_reason(incident, firing);
}

void tp_incidents_end_process(tp_incidents *incidents, uint64_t process)
{
    TP_EACH (incident, incidents->all)
        (*incident)->has_process_ended |= (*incident)->process == process;
}

static bool has_all_chunks(const tp_incidents *incidents, const tp_incident *incident)
{
    return (incident->has_process_ended || tp_now_ns() > incident->until_ns) &&
           !tp_chunk_store_has_pending(incidents->options.chunks, incident->process,
                                       incident->until_ns);
}

static void advance_incident(tp_incidents *incidents, tp_incident *incident)
{
    if (incident->state == INCIDENT_COLLECTING && has_all_chunks(incidents, incident))
        incident->state = INCIDENT_COLLECTED;
    if (incident->state == INCIDENT_COLLECTED && !incidents->report) {
        incident->state = INCIDENT_REPORTING;
        incidents->report = tp_incident_report_start(
            &(tp_incident_report_options){.folder = incident->path,
                                          .symbols = incident->symbols,
                                          .rules = incident->rules,
                                          .report_options = incidents->options.report_options,
                                          .scrubs = incidents->options.scrubs});
    }
    if (incident->state == INCIDENT_REPORTING && tp_incident_report_is_done(incidents->report)) {
        tp_incident_report_free(incidents->report);
        incidents->report = NULL;
        incident->state = INCIDENT_DONE;
        measure(incidents, incident);
        tp_log_note("Wrote %s/" TP_INCIDENT_SUMMARY ".", incident->path);
    }
}

uint64_t tp_incidents_bytes(const tp_incidents *incidents)
{
    uint64_t bytes = 0;
    TP_EACH (incident, incidents->all)
        bytes += (*incident)->bytes;
    return bytes;
}

/* The newest stays, however large it is. */
static bool is_past_limits(const tp_incidents *incidents)
{
    return incidents->all.count > 1 &&
           (incidents->all.count > incidents->options.keep_count ||
            tp_incidents_bytes(incidents) > incidents->options.keep_bytes);
}

void tp_incidents_advance(tp_incidents *incidents)
{
    TP_EACH (incident, incidents->all)
        advance_incident(incidents, *incident);
    while (is_past_limits(incidents) && incidents->all.items[0]->state == INCIDENT_DONE) {
        delete_incident(incidents, incidents->all.items[0]);
        TP_DROP_FRONT(incidents->all, 1);
    }
}

void tp_incidents_abandon(tp_incidents *incidents)
{
    TP_EACH (incident, incidents->all)
        if ((*incident)->state == INCIDENT_COLLECTED)
            (*incident)->state = INCIDENT_DONE;
    if (incidents->report)
        tp_incident_report_abandon(incidents->report);
}

bool tp_incidents_are_idle(const tp_incidents *incidents)
{
    TP_EACH (incident, incidents->all)
        if ((*incident)->state != INCIDENT_DONE)
            return false;
    return true;
}
