#include "tool/model/source_name.h"

#include "tool/base/memory.h"
#include "tool/base/text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define VB_STATE_MACHINE "VB$StateMachine_"

typedef struct name_part {
    const char *text;
    int length;
} name_part;

typedef enum made_kind {
    MADE_BODY, /* the method itself, or its state machine */
    MADE_LAMBDA,
    MADE_LOCAL_FUNCTION,
    MADE_FSHARP_CLOSURE,
} made_kind;

/* A name that a compiler made, taken apart. */
typedef struct made_name {
    name_part type;      /* as the author wrote it */
    name_part arguments; /* of that type, or empty */
    name_part method;
    made_kind kind;
    name_part local;
    long number;        /* a lambda's among those of its method; an F# closure's line */
    const char *member; /* of a state machine, unless it is the one with the author's code */
} made_name;

static name_part part_between(const char *start, const char *end)
{
    return (name_part){start, (int)(end - start)};
}

/* The first of `characters` that is outside square brackets, or the end. */
static const char *find_outside(const char *at, const char *characters)
{
    for (int depth = 0; *at && (depth > 0 || !strchr(characters, *at)); at++)
        depth += (*at == '[') - (*at == ']');
    return at;
}

/* The first part of the name that a compiler made, or NULL. */
static const char *find_made_part(const char *function)
{
    for (const char *at = function; *(at = find_outside(at, "+."));) {
        at++;
        if (*at == '<' || tp_text_starts_with(at, VB_STATE_MACHINE) ||
            (at[-1] == '+' && at[strcspn(at, "@+.[")] == '@'))
            return at;
    }
    return NULL;
}

/* C# puts the method in angle brackets, and after them a letter for what it made. */
static const char *read_csharp(const char *at, made_name *name)
{
    while (tp_text_starts_with(at, "<>")) { /* a class of closures */
        at = find_outside(at, "+.");
        at += *at != '\0';
    }
    const char *method = at + strspn(at, "<");
    at = strchr(method, '>');
    if (method[-1] != '<' || !at || at == method)
        return NULL;
    name->method = part_between(method, at);
    at += strspn(at, ">$");
    if (tp_text_starts_with(at, "g__")) {
        name->kind = MADE_LOCAL_FUNCTION;
        at += strlen("g__");
        name->local = part_between(at, at + strcspn(at, "|"));
    } else if (tp_text_starts_with(at, "b__")) {
        name->kind = MADE_LAMBDA;
        const char *digits = at + 1 + strspn(at + 1, DIGITS "_");
        while (isdigit((unsigned char)digits[-1]))
            digits--;
        name->number = strtol(digits, NULL, 10) % INT16_MAX + 1;
    } else if (*at && *at != 'd') {
        return NULL;
    }
    return at;
}

static const char *read_visual_basic(const char *at, made_name *name)
{
    at += strlen(VB_STATE_MACHINE);
    at += strspn(at, DIGITS);
    at += *at == '_';
    name->method = part_between(at, at + strcspn(at, ".[`"));
    return at;
}

static const char *read_fsharp(const char *at, made_name *name)
{
    const char *line = strchr(at, '@');
    name->method = part_between(at, line);
    name->number = strtol(line + 1, NULL, 10);
    name->kind = tp_text_ends_with(at, ".Invoke") ? MADE_FSHARP_CLOSURE : MADE_BODY;
    return line;
}

static bool take_apart(const char *function, made_name *name)
{
    const char *made = find_made_part(function);
    if (!made)
        return false;
    *name = (made_name){.type = part_between(function, made - 1), .arguments = {"", 0}};
    const char *rest = *made == '<'                                  ? read_csharp(made, name)
                       : tp_text_starts_with(made, VB_STATE_MACHINE) ? read_visual_basic(made, name)
                                                                     : read_fsharp(made, name);
    if (!rest || name->method.length == 0)
        return false;
    const char *dot = find_outside(rest, ".");
    if (*dot && strcmp(dot, ".MoveNext") != 0 && name->kind != MADE_FSHARP_CLOSURE)
        name->member = strrchr(dot, '.') + 1;

    /* Type arguments follow the innermost class. They are the author's type's unless it adds any.
     */
    const char *bracket = made + strcspn(made, "[`");
    if (*bracket == '[')
        name->arguments = part_between(bracket, find_outside(bracket, "."));
    return true;
}

/* The interface of an explicit implementation has dashes for dots. */
static void put_method(const made_name *name, tp_buffer *out)
{
    tp_buffer_u8(out, '.');
    for (int i = 0; i < name->method.length; i++)
        tp_buffer_u8(out, name->method.text[i] == '-' ? '.' : (uint8_t)name->method.text[i]);
}

const char *tp_written_name(const char *function, tp_buffer *scratch)
{
    made_name name;
    if (!strpbrk(function, "<$@") || !take_apart(function, &name))
        return function;
    tp_buffer_clear(scratch);
    tp_buffer_printf(scratch, "%.*s%.*s", name.type.length, name.type.text, name.arguments.length,
                     name.arguments.text);
    put_method(&name, scratch);
    if (name.kind == MADE_LOCAL_FUNCTION)
        tp_buffer_printf(scratch, ".%.*s", name.local.length, name.local.text);
    else if (name.kind != MADE_BODY)
        tp_buffer_printf(scratch, ".lambda%c%ld", name.kind == MADE_LAMBDA ? '#' : '@',
                         name.number);
    if (name.member)
        tp_buffer_printf(scratch, ".%s", name.member);
    return tp_buffer_cstring(scratch);
}

static void put_without_arguments(name_part name, tp_buffer *out)
{
    int depth = 0;
    for (const char *at = name.text; at < name.text + name.length; at++) {
        if (*at == '`')
            at += strspn(at + 1, DIGITS);
        else if (*at == '[' || *at == ']')
            depth += *at == '[' ? 1 : -1;
        else if (depth == 0)
            tp_buffer_u8(out, *at == '+' ? '.' : (uint8_t)*at);
    }
}

const char *tp_source_name(const char *function, tp_buffer *scratch)
{
    if (!strpbrk(function, "`+<["))
        return function;
    tp_buffer_clear(scratch);
    made_name name;
    if (take_apart(function, &name)) {
        put_without_arguments(name.type, scratch);
        put_method(&name, scratch);
    } else if (find_made_part(function)) {
        return function; /* such as "Cart+<>c..cctor", which is written in no method */
    } else {
        put_without_arguments(part_between(function, function + strlen(function)), scratch);
    }
    return tp_buffer_cstring(scratch);
}

static bool either_fits(const char *function, const char *typed,
                        bool (*fits)(const char *name, const char *typed))
{
    if (fits(function, typed))
        return true;
    tp_buffer scratch = {0};
    const char *source = tp_source_name(function, &scratch);
    bool fit = source != function && fits(source, typed);
    tp_buffer_free(&scratch);
    return fit;
}

static bool ends_in_whole_parts(const char *name, const char *typed)
{
    size_t length = strlen(name);
    if (length < strlen(typed))
        return false;
    const char *tail = name + length - strlen(typed);
    return strcasecmp(tail, typed) == 0 && (tail == name || strchr(".+:", tail[-1]));
}

bool tp_function_is_called(const char *function, const char *name)
{
    return either_fits(function, name, ends_in_whole_parts);
}

bool tp_function_matches(const char *function, const char *pattern)
{
    return either_fits(function, pattern, tp_text_matches);
}
