#include "dataplane/net/delivery.h"

#include <inttypes.h>

#include "dataplane/format/binary.h"
#include "dataplane/format/json_encode.h"

static bool is_captured(const struct datagram_records *records)
{
    return records->plan->attachment->via == VIA__CAPTURE;
}

static int64_t time_of(const struct datagram_records *records, size_t row)
{
    return is_captured(records) ? records->datagrams[row]->time_us : records->received_us;
}

static void describe(const struct origin *origin, size_t row, struct buffer *out)
{
    const struct datagram_records *records = CONTAINER_OF(origin, struct datagram_records, origin);
    const struct datagram *datagram = records->datagrams[row];
    char sender[ENDPOINT_TEXT_MAX];
    char time[TIMESTAMP_TEXT_MAX];

    buffer_put(out, '{');
    if (is_captured(records)) {
        /* The encoder takes padded text. */
        struct buffer file = {0};
        buffer_append(&file, str_of(records->plan->attachment->name));
        buffer_append(out, STR("\"file\":"));
        json_put_text(out, buffer_view(&file));
        buffer_printf(out, ",\"packet\":%" PRIu64 ",", datagram->number);
        buffer_free(&file);
    }
    buffer_printf(out, "\"sender\":\"%s\",\"time\":\"%s\"}",
                  endpoint_format(sender, datagram->sender, datagram->sender_port),
                  timestamp_format(time, time_of(records, row)));
}

static void fill_addresses(struct arena *arena, const struct datagram_records *records,
                           Metadata which, struct str *texts)
{
    const struct ip_addr *previous = NULL;
    for (size_t row = 0; row < records->count; row++) {
        const struct datagram *datagram = records->datagrams[row];
        const struct ip_addr *ip =
            which == METADATA__SENDER ? &datagram->sender : &datagram->destination;
        texts[row] = previous && ip_equal(*ip, *previous)
                         ? texts[row - 1]
                         : str_of(ip_format(arena_alloc(arena, IP_TEXT_MAX), *ip));
        previous = ip;
    }
}

static void fill_metadata(struct arena *arena, const struct datagram_records *records,
                          Metadata which, struct vec *column)
{
    size_t count = records->count;
    switch (which) {
    case METADATA__SENDER_PORT:
        for (size_t row = 0; row < count; row++)
            column->ints[row] = records->datagrams[row]->sender_port;
        break;
    case METADATA__DESTINATION_PORT:
        for (size_t row = 0; row < count; row++)
            column->ints[row] = records->plan->port;
        break;
    case METADATA__VLAN:
        column->nulls = arena_alloc(arena, count);
        for (size_t row = 0; row < count; row++) {
            column->ints[row] = records->datagrams[row]->vlan;
            column->nulls[row] = !column->ints[row];
        }
        break;
    case METADATA__RECEIVE_TIME:
        for (size_t row = 0; row < count; row++)
            column->floats[row] = (double)time_of(records, row) / US_PER_SECOND;
        break;
    default:
        fill_addresses(arena, records, which, column->strs);
    }
}

static struct vec *make_columns(struct op *op, struct datagram_records *records)
{
    struct arena *arena = op_scratch(op);
    const Type *type = op->plan->type;
    struct vec *columns = arena_zalloc(arena, type->n_fields * sizeof *columns);
    columns[0] = (struct vec){.type = type->fields[0]->type, .strs = records->texts};
    for (size_t i = 1; i < type->n_fields; i++) {
        if (!op->plan->live[i])
            continue;
        columns[i] = vec_new(arena, type->fields[i]->type, records->count);
        fill_metadata(arena, records, records->plan->metadata[i - 1], &columns[i]);
    }
    return columns;
}

static struct times make_timestamps(struct arena *arena, const struct datagram_records *records)
{
    if (!is_captured(records))
        return (struct times){.all = records->received_us};
    int64_t *each = ARENA_ARRAY(arena, int64_t, records->count);
    for (size_t row = 0; row < records->count; row++)
        each[row] = records->datagrams[row]->time_us;
    return (struct times){.each = each};
}

/* As delivery_cut(), for runs of whole packed messages. */
static void cut_packed(struct datagram_records *records, struct delivery *delivery)
{
    struct binary_walker walker = {.layout = records->plan->packed};
    for (records->count = 0; delivery->next < delivery->end && records->count < BATCH_ROWS;) {
        const struct datagram *run = delivery->next;
        struct str rest = {run->payload + delivery->offset, run->length - delivery->offset};
        struct str *message = &records->texts[records->count];
        *message = rest;
        if (!run->fault)
            binary_split(&walker, &rest, message, 1);
        records->any_fault |= run->fault != NULL;
        records->datagrams[records->count++] = run;
        delivery->offset += (uint32_t)message->len;
        if (delivery->offset == run->length) {
            delivery->next++;
            delivery->offset = 0;
        }
    }
}

void delivery_emit(struct op *op, const UdpSource *plan, struct delivery *delivery)
{
    struct arena *arena = op_scratch(op);
    struct datagram_records *records = ARENA_ARRAY(arena, struct datagram_records, 1);
    records->plan = plan;
    records->received_us = delivery->received_us;
    records->any_fault = false;
    (records->plan->packed ? cut_packed : ISA_PICK(delivery_cut))(records, delivery);

    struct batch *batch =
        batch_new(arena, op->plan->type, make_columns(op, records), records->count);
    batch->partition = op->progress.partition;
    batch->timestamps = make_timestamps(arena, records);
    batch->origin = &records->origin;
    records->origin = (struct origin){
        .records = records->texts,
        .faults = op_faults(op, batch),
        .describe = describe,
    };
    for (size_t row = 0; records->any_fault && row < records->count; row++) {
        const struct fault *fault = records->datagrams[row]->fault;
        if (fault)
            faults_add(&records->origin.faults, row, fault->reason, "%s", fault->message);
    }
    op_emit(op, batch);
}
