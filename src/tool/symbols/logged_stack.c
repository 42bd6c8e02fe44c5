#include "tool/symbols/logged_stack.h"

#include "tool/base/intern.h"
#include "tool/base/text.h"
#include "tool/host/file.h"
#include "tool/host/folder.h"
#include "tool/symbols/assembly.h"
#include "tool/symbols/inflate.h"
#include "tool/symbols/pdb.h"

#include <ctype.h>
#include <strings.h>

enum {
    MOST_FOLDER_DEPTH = 16,
    MOST_HEX_DIGITS = 8,
    MOST_NAME_BYTES = 255,
};

static const char TOKEN_MARK[] = ":token 0x";
static const char OFFSET_MARK[] = "+0x";
static const char START_MARK[] = ".Start[TStateMachine](";

typedef struct logged_assembly {
    const char *path; /* of its PDB; NULL if none was found */
    tp_mapped_file mapped;
    tp_buffer unpacked;
    tp_metadata pdb;
    bool has_problem;
} logged_assembly;

struct tp_symbolicator {
    tp_paths files;
    tp_intern_table names; /* whose ids index `assemblies` */
    TP_VEC(logged_assembly) assemblies;
    tp_symbolication result;
    bool follows_start; /* of a state machine, so this frame is its stub and not its body */
};

static bool take_hex(const char **text, uint32_t *value)
{
    size_t digits = 0;
    while (digits <= MOST_HEX_DIGITS && isxdigit((unsigned char)(*text)[digits]))
        digits++;
    if (digits == 0 || digits > MOST_HEX_DIGITS)
        return false;
    char copy[MOST_HEX_DIGITS + 1] = "";
    memcpy(copy, *text, digits);
    *value = (uint32_t)strtoul(copy, NULL, 16);
    *text += digits;
    return true;
}

static size_t length_without(const char *name, size_t length, const char *ending)
{
    size_t size = strlen(ending);
    return length > size && strncasecmp(name + length - size, ending, size) == 0 ? length - size
                                                                                 : length;
}

/* The word before the name is "in" only in English, so a space is all that marks its start. */
bool tp_logged_frame_find(const char *text, tp_logged_frame *frame)
{
    for (const char *mark = text; (mark = strstr(mark, TOKEN_MARK)) != NULL; mark++) {
        frame->end = mark + strlen(TOKEN_MARK);
        if (!take_hex(&frame->end, &frame->token) || !tp_text_starts_with(frame->end, OFFSET_MARK))
            continue;
        frame->end += strlen(OFFSET_MARK);
        frame->start = mark;
        while (frame->start > text && mark - frame->start < MOST_NAME_BYTES &&
               !isspace((unsigned char)frame->start[-1]))
            frame->start--;
        size_t length = length_without(frame->start, (size_t)(mark - frame->start), ".dll");
        frame->name_length = length_without(frame->start, length, ".ni");
        if (take_hex(&frame->end, &frame->il_offset) && frame->name_length > 0)
            return true;
    }
    return false;
}

tp_symbolicator *tp_symbolicator_new(void)
{
    return tp_alloc(1, sizeof(tp_symbolicator));
}

static void close_assembly(logged_assembly *assembly)
{
    tp_file_unmap(&assembly->mapped);
    tp_buffer_free(&assembly->unpacked);
}

void tp_symbolicator_free(tp_symbolicator *symbolicator)
{
    TP_EACH (assembly, symbolicator->assemblies)
        close_assembly(assembly);
    TP_EACH (problem, symbolicator->result.problems)
        free(*problem);
    TP_VEC_FREE(symbolicator->result.problems);
    TP_VEC_FREE(symbolicator->assemblies);
    tp_intern_free(&symbolicator->names);
    tp_paths_free(&symbolicator->files);
    free(symbolicator);
}

/* A folder's own files come before those below it. Links to folders could make a loop. */
static void list_files(tp_paths *files, const char *folder, int depth)
{
    tp_paths entries = {0};
    (void)tp_folder_list(folder, &entries);
    TP_EACH (path, entries)
        if (tp_text_ends_with(*path, ".pdb") || tp_text_ends_with(*path, ".dll"))
            TP_PUSH(*files, tp_strdup(*path));
    TP_EACH (path, entries)
        if (depth < MOST_FOLDER_DEPTH && tp_file_is_folder(*path) && !tp_file_is_link(*path))
            list_files(files, *path, depth + 1);
    tp_paths_free(&entries);
}

void tp_symbolicator_search(tp_symbolicator *symbolicator, const char *folder)
{
    list_files(&symbolicator->files, folder, 0);
}

static bool open_pdb(logged_assembly *assembly, const char *path)
{
    tp_error ignored; /* it may be anything that has such a name */
    if (!tp_file_map(path, &assembly->mapped, &ignored))
        return false;
    tp_cursor bytes = tp_cursor_over(assembly->mapped.bytes, assembly->mapped.size);
    if (tp_text_ends_with(path, ".dll")) {
        tp_assembly image;
        if (!tp_assembly_open(&image, bytes, path, &ignored) ||
            tp_cursor_left(&image.embedded_pdb) == 0 ||
            !tp_inflate_exact(image.embedded_pdb, image.embedded_bytes, &assembly->unpacked))
            return false;
        bytes = tp_buffer_cursor(&assembly->unpacked);
    }
    assembly->path = path;
    return tp_pdb_open(&assembly->pdb, bytes, path, &ignored);
}

/* Takes `text`. */
static void complain(tp_symbolicator *self, logged_assembly *assembly, char *text)
{
    if (assembly->has_problem)
        free(text);
    else
        TP_PUSH(self->result.problems, text);
    assembly->has_problem = true;
}

/* A logged frame does not say which build it is from. */
static void offer_pdb(tp_symbolicator *self, logged_assembly *assembly, logged_assembly *offered)
{
    if (!assembly->path) {
        *assembly = *offered;
        return;
    }
    if (memcmp(assembly->pdb.pdb_id, offered->pdb.pdb_id, TP_PDB_ID_BYTES) != 0)
        complain(self, assembly,
                 tp_format("%s is used, but %s is from another build. Lines are right only for "
                           "the build that ran: name its folder with --search-dir.",
                           assembly->path, offered->path));
    close_assembly(offered);
}

static void find_pdb(tp_symbolicator *self, logged_assembly *assembly, const char *name)
{
    TP_EACH (path, self->files) {
        const char *file = tp_path_base(*path);
        if (strlen(file) != strlen(name) + strlen(".pdb") ||
            strncasecmp(file, name, strlen(name)) != 0)
            continue;
        logged_assembly offered = {0};
        if (open_pdb(&offered, *path))
            offer_pdb(self, assembly, &offered);
        else
            close_assembly(&offered);
    }
    if (!assembly->path)
        complain(
            self, assembly,
            tp_format("no portable PDB of %s was found. Name its folder with --search-dir.", name));
}

static logged_assembly *assembly_of(tp_symbolicator *self, const tp_logged_frame *frame)
{
    char *name = tp_format("%.*s", (int)frame->name_length, frame->start);
    uint32_t id = tp_intern_text(&self->names, name);
    if (id == self->assemblies.count) {
        TP_PUSH(self->assemblies, (logged_assembly){0});
        find_pdb(self, &self->assemblies.items[id], name);
    }
    free(name);
    return &self->assemblies.items[id];
}

/* .NET logs the body of an async method or an iterator with the token of the method as written, but
 * with an offset in its state machine's MoveNext. */
static uint32_t body_of(const tp_metadata *pdb, uint32_t method)
{
    enum {
        MOVE_NEXT_COLUMN,
        KICKOFF_COLUMN
    };
    for (uint32_t row = 1; row <= tp_metadata_rows(pdb, TP_MD_STATE_MACHINE_METHOD); row++) {
        uint32_t pair = tp_token(TP_MD_STATE_MACHINE_METHOD, row);
        if (tp_metadata_cell(pdb, pair, KICKOFF_COLUMN) == method)
            return tp_metadata_cell(pdb, pair, MOVE_NEXT_COLUMN);
    }
    return method;
}

static bool put_line(tp_symbolicator *self, const tp_logged_frame *frame, tp_buffer *out)
{
    logged_assembly *assembly = assembly_of(self, frame);
    if (!assembly->path)
        return false;
    tp_sequence_points points = {0};
    tp_buffer file = {0};
    uint32_t method = self->follows_start ? frame->token : body_of(&assembly->pdb, frame->token);
    if (!tp_pdb_points(&assembly->pdb, method, &points))
        complain(self, assembly,
                 tp_format("%s has no method 0x%x. It may be from another build.", assembly->path,
                           frame->token));
    const tp_sequence_point *point = tp_pdb_point_at(&points, frame->il_offset);
    bool found = point && tp_pdb_document_path(&assembly->pdb, point->document, &file);
    if (found) {
        tp_text_terminal(out, tp_buffer_cstring(&file));
        tp_buffer_printf(out, ":line %u", point->line);
    }
    tp_buffer_free(&file);
    TP_VEC_FREE(points);
    return found;
}

void tp_symbolicator_rewrite(tp_symbolicator *symbolicator, const char *text, tp_buffer *out)
{
    for (tp_logged_frame frame; tp_logged_frame_find(text, &frame); text = frame.end) {
        tp_buffer_put(out, text, (size_t)(frame.start - text));
        symbolicator->result.frames++;
        if (put_line(symbolicator, &frame, out))
            symbolicator->result.resolved++;
        else
            tp_buffer_put(out, frame.start, (size_t)(frame.end - frame.start));
        symbolicator->follows_start =
            memmem(text, (size_t)(frame.start - text), START_MARK, strlen(START_MARK)) != NULL;
    }
    tp_buffer_text(out, text);
}

const tp_symbolication *tp_symbolicator_result(const tp_symbolicator *symbolicator)
{
    return &symbolicator->result;
}
