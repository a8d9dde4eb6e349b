#include "dataplane/format/json_encode.h"

#include "dataplane/base/number.h"

void json_put_text(struct buffer *out, struct str text)
{
    struct buffer valid = {0};
    buffer_append(&valid, text);
    size_t at = utf8_valid_prefix(buffer_view(&valid));
    if (at < text.len) {
        struct buffer padded = valid;
        valid = (struct buffer){0};
        for (struct str rest = buffer_view(&padded); rest.len; at = utf8_valid_prefix(rest)) {
            buffer_append(&valid, (struct str){rest.ptr, at});
            if (at < rest.len) {
                buffer_append(&valid, STR("\uFFFD"));
                at++;
            }
            rest = (struct str){rest.ptr + at, rest.len - at};
        }
        buffer_free(&padded);
    }
    static const Type string = {.kind = KIND__STRING};
    struct str value = buffer_view(&valid);
    json_put_value(out, &(struct vec){.type = &string, .strs = &value}, 0);
    buffer_free(&valid);
}

void json_encoder_init(struct json_encoder *encoder, const Type *row)
{
    *encoder = (struct json_encoder){.fixed_bytes = sizeof "{}\n"};
    encoder->leads = ARENA_ARRAY(&encoder->arena, struct str, row->n_fields);
    struct buffer lead = {0};
    for (size_t i = 0; i < row->n_fields; i++) {
        lead.len = 0;
        buffer_put(&lead, i ? ',' : '{');
        json_put_text(&lead, str_of(row->fields[i]->name));
        buffer_put(&lead, ':');
        encoder->leads[i] =
            (struct str){arena_copy(&encoder->arena, lead.data, lead.len), lead.len};
        encoder->fixed_bytes += lead.len + NUMBER_TEXT_MAX;
    }
    buffer_free(&lead);
}

void json_encoder_free(struct json_encoder *encoder)
{
    arena_free(&encoder->arena);
}
