/* Which instructions of a method explain what a stack shows under it: a callee, an allocation or a
 * lock. A call explains it too if its target does, as that may have been inlined. */
#pragma once

#include "tool/symbols/call_targets.h"
#include "tool/symbols/il_scope.h"

typedef enum tp_effect_kind {
    TP_EFFECT_NONE,
    TP_EFFECT_CALL,
    TP_EFFECT_NATIVE_CALL,
    TP_EFFECT_ALLOCATION,
    TP_EFFECT_LOCK,
    TP_EFFECT_THROW,
} tp_effect_kind;

/* What a frame is known to have done. */
typedef struct tp_effect {
    tp_effect_kind kind;
    tp_target_names names; /* of the callee; of an allocation only `type`, or NULL for any */
    tp_method_ref callee;  /* its token is 0 if the trace does not give it */
    bool is_array;
    bool is_implicit; /* the JIT also makes such calls where the IL has none */
} tp_effect;

typedef struct tp_site_search {
    tp_assemblies assemblies;
    tp_effect effect;
    bool may_inline;
    tp_map fits;   /* by method, for those already searched */
    size_t visits; /* to instructions of other methods */
} tp_site_search;

typedef struct tp_sites {
    TP_VEC(size_t) indexes; /* of instructions, rising */
    bool is_proven;         /* they have the effect; otherwise they are all that could */
    tp_method_ref inlinee;  /* the one method through which they all have it, if there is one */
} tp_sites;

/* Replaces `sites` with the instructions of `il`, a method of `binary`, that a frame in `scope` may
 * have been at. There are none if all in the scope are trivial. `body` may be NULL. */
void tp_sites_find(tp_site_search *search, tp_binary *binary, const tp_il_method *il,
                   const tp_il_body *body, const tp_il_scope *scope, tp_sites *sites);

/* Whether any instruction of a method is proven to have the effect. */
bool tp_method_has_effect(tp_site_search *search, tp_method_ref method);
/* Whether none can. */
bool tp_method_lacks_effect(tp_site_search *search, tp_method_ref method);

/* Whether the JIT could leave no frame for a method, by inlining it or by a tail call from it. */
bool tp_method_may_vanish(tp_method_ref method);

void tp_site_search_free(tp_site_search *search);
