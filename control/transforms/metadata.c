#include "control/transforms/metadata.h"

static const struct {
    const char *name;
    Kind kind;
} metadata_fields[] = {
    [METADATA__SENDER] = {"sender", KIND__STRING},
    [METADATA__SENDER_PORT] = {"sender_port", KIND__INT},
    [METADATA__DESTINATION] = {"destination", KIND__STRING},
    [METADATA__DESTINATION_PORT] = {"destination_port", KIND__INT},
    [METADATA__VLAN] = {"vlan", KIND__INT},
    [METADATA__RECEIVE_TIME] = {"receive_time", KIND__FLOAT},
};

static bool find_metadata(const struct config *config, const struct node *item, unsigned allowed,
                          Metadata *which)
{
    const char *names = metadata_fields[0].name;
    for (size_t i = 0; i < LENGTH_OF(metadata_fields); i++) {
        if (!(allowed & 1U << i))
            continue;
        *which = (Metadata)i;
        if (item->kind == NODE_STRING && strcmp(item->text, metadata_fields[i].name) == 0)
            return true;
        if (i)
            names = arena_printf(config->arena, "%s, %s", names, metadata_fields[i].name);
    }
    return config_fail(config, item, "`metadata` cannot hold %s. It takes %s.",
                       node_describe(config->arena, item), names);
}

/* A list of names, or a mapping from field names to them. */
void read_metadata(struct planning *p, UdpSource *source, Type *record, unsigned allowed)
{
    const struct node *items = config_get(&p->config, "metadata");
    bool renames = items && items->kind == NODE_MAP;
    if (!renames)
        items = config_list(&p->config, "metadata");

    for (size_t i = 0; i < items->count; i++) {
        const struct node *item = items->items[i];
        Metadata which = METADATA__SENDER;
        if (!find_metadata(&p->config, item, allowed, &which))
            return;
        Type *type = type_new(p->arena, metadata_fields[which].kind);
        type->nullable = which == METADATA__VLAN;
        type_add_field(p->arena, record, renames ? item->key : item->text, type);
        ARENA_PUSH(p->arena, source->metadata, source->n_metadata, which);
    }
}
