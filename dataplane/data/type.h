/* Building, comparing and printing types. A type never changes once something else holds it. */
#pragma once

#include "dataplane/base/arena.h"
#include "include/type.pb-c.h"

/* A nullable type with no fields or element yet. */
Type *type_new(struct arena *arena, Kind kind);
Type *type_list(struct arena *arena, const Type *element);
Type *type_map(struct arena *arena, const Type *key, const Type *value);
Field *type_add_field(struct arena *arena, Type *row, const char *name, const Type *type);

/* The index of a field that expressions can name, or -1. */
int type_find_field(const Type *row, const char *name);

static inline bool type_has_overflow(const Type *row)
{
    return row->n_fields && row->fields[row->n_fields - 1]->overflow;
}

static inline bool type_is_number(const Type *type)
{
    return type->kind == KIND__INT || type->kind == KIND__FLOAT;
}

/* Whether vectors of the two are laid out alike. Nullability does not count. */
bool type_equal(const Type *a, const Type *b);

/*
 * The type that holds the values of both, or NULL. None goes with anything, an integer with a
 * float, and a row with one that has the same fields in any order.
 */
const Type *type_unify(struct arena *arena, const Type *a, const Type *b);

/* JSON Schema's word for it: "integer", "string", "object" and so on. */
const char *kind_name(Kind kind);

/* For people: "{id: integer, tags: [string]}". */
const char *type_describe(struct arena *arena, const Type *type);

/* What to say about a name that is not a field: the likely one, or those that there are. */
const char *type_unknown_field(struct arena *arena, const Type *row, const char *name);
