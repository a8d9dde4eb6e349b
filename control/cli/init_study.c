/* Telling what a file holds. A capture's datagrams are copied out as lines, and studied as a file.
 */
#include <ctype.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/cli/init.h"
#include "control/transforms/infer_schema.h"
#include "dataplane/format/records.h"
#include "dataplane/storage/writer.h"
#include "dataplane/wire/capture.h"
#include "include/bounds.h"

#define LINES_STUDIED 64
#define LONGEST_COLUMN_NAME 64
#define FRAMES_AT_ONCE 256
#define DATAGRAM_SAMPLE_BYTES (64 * MIB)

struct first_records {
    struct records reader;
    struct str list[LINES_STUDIED];
    size_t count;
};

static bool read_first(struct first_records *first, const InputFile *file, const Syntax *syntax,
                       struct error *error)
{
    enum records_result result =
        records_open(&first->reader, file, syntax, error) ? RECORDS_SOME : RECORDS_FAILED;
    for (first->count = 0; result == RECORDS_SOME && !first->count;)
        result = records_next(&first->reader, first->list, LINES_STUDIED, &first->count, error);
    records_close(&first->reader);
    return result != RECORDS_FAILED;
}

static bool is_text(struct str line)
{
    for (size_t i = 0; i < line.len; i++)
        if ((uint8_t)line.ptr[i] < '\a')
            return false;
    return utf8_valid_prefix(line) == line.len;
}

/* A few bad lines will be dead letters. They do not make a file binary. */
static bool is_mostly_text(const struct first_records *first)
{
    size_t text = 0;
    for (size_t i = 0; i < first->count; i++)
        text += is_text(first->list[i]);
    return 4 * text >= 3 * first->count;
}

static bool starts_like_json(const struct first_records *first)
{
    for (size_t i = 0; i < first->count; i++) {
        size_t at = strspn(first->list[i].ptr, " \t");
        if (at < first->list[i].len)
            return first->list[i].ptr[at] == '{' || first->list[i].ptr[at] == '[';
    }
    return false;
}

/* A log has commas too, but its first line is no list of names, nor are its lines all cut alike. */
static bool looks_like_a_table(const struct first_records *first)
{
    const struct csv_header *header = records_header(&first->reader);
    size_t alike = 0;
    for (size_t i = 0; i < header->count; i++)
        if (strlen(header->names[i]) > LONGEST_COLUMN_NAME ||
            (!i && isdigit((unsigned char)*header->names[i])))
            return false;
    for (size_t i = 0; i < first->count; i++) {
        size_t width = csv_cells(header->marks, first->list[i], NULL, 0);
        alike += width >= header->named_count && width <= header->count + 1;
    }
    return header->named_count > 1 && first->count && 10 * alike >= 9 * first->count;
}

static bool is_named_as_csv(const char *path)
{
    return strcasestr(basename(path), ".csv") || strcasestr(basename(path), ".tsv");
}

/* The mark that the columns show, if they agree. */
static char shown_decimal(const CsvDialect *dialect)
{
    ProtobufCBinaryData shown = dialect->shown_decimals;
    bool point = memchr(shown.data, '.', shown.len), comma = memchr(shown.data, ',', shown.len);
    return point == comma ? 0 : point ? '.' : ',';
}

static bool study_csv(struct arena *arena, InputFile *file, struct first_records *first,
                      struct findings *findings, struct error *error)
{
    Syntax *syntax = format_syntax(arena, AS_CSV);
    struct error cause = {0};
    syntax->csv =
        csv_dialect_for_reading(&(struct config){.arena = arena, .error = &cause}, MEDIUM_FILES);
    bool named_so = is_named_as_csv(file->path);
    if (!read_first(first, file, syntax, &cause))
        return !named_so || error_set(error, "as ReadFromCsv sees it, %s", cause.message);
    if (!named_so && !looks_like_a_table(first))
        return true;
    if (!(findings->schema = infer_schema_of_file(arena, file, syntax))) {
        syntax->csv->decimal = '.';
        findings->schema = infer_schema_of_file(arena, file, syntax);
        findings->doubt = "some numbers, such as 1.234 or 1,234, could be read two ways. Check "
                          "`decimal` in the pipeline.";
    }
    if (findings->schema && findings->schema->n_fields) {
        findings->format = AS_CSV;
        findings->decimal = syntax->csv->decimal ? '.' : shown_decimal(syntax->csv);
    }
    return true;
}

static bool study_file(struct arena *arena, InputFile *file, struct findings *findings,
                       struct error *error)
{
    struct first_records first = {0};
    bool readable = read_first(&first, file, format_syntax(arena, AS_TEXT), error);
    findings->format = is_mostly_text(&first) ? AS_TEXT : AS_RAW;
    if (readable && findings->format == AS_TEXT && starts_like_json(&first)) {
        findings->schema = infer_schema_of_file(arena, file, format_syntax(arena, AS_JSON));
        findings->format = findings->schema->n_fields ? AS_JSON : AS_TEXT;
    } else if (readable && findings->format == AS_TEXT && !findings->port) {
        readable = study_csv(arena, file, &first, findings, error);
    }
    records_free(&first.reader);
    return readable;
}

/* What one pass over a capture gathers. */
struct datagrams {
    uint64_t *counts; /* for each port */
    uint16_t port;    /* whose payloads are wanted, or 0 */
    struct buffer lines;
};

static void note_frame(struct datagrams *seen, const struct frame *frame)
{
    struct packet packet;
    const size_t header_size = sizeof(struct udp_header);
    if (!frame_parse(frame, &packet) || packet.protocol != IPPROTO_UDP || packet.fragment_offset ||
        packet.length < header_size)
        return;
    uint16_t port = load_be16(packet.payload + offsetof(struct udp_header, destination_port));
    seen->counts[port]++;
    if (port == seen->port && !packet.more_fragments && !packet.missing) {
        buffer_append(&seen->lines,
                      (struct str){packet.payload + header_size, packet.length - header_size});
        buffer_put(&seen->lines, '\n');
    }
}

static bool read_capture(const char *path, struct datagrams *seen, struct error *error)
{
    struct capture *capture = capture_open(path, error);
    struct frame frames[FRAMES_AT_ONCE];
    size_t count;
    while (capture && seen->lines.len < DATAGRAM_SAMPLE_BYTES &&
           capture_read(capture, frames, FRAMES_AT_ONCE, &count, error) && count)
        for (size_t i = 0; i < count; i++)
            note_frame(seen, &frames[i]);
    if (capture)
        capture_close(capture);
    return !error_is_set(error);
}

static bool study_capture(struct arena *arena, InputFile *file, struct findings *findings,
                          struct error *error)
{
    struct datagrams seen = {.counts = arena_zalloc(arena, (UINT16_MAX + 1) * sizeof(uint64_t))};
    read_capture(file->path, &seen, error);
    seen.lines.len = seen.counts[0] = 0;
    for (uint32_t port = 1; port <= UINT16_MAX; port++)
        if (seen.counts[port] > seen.counts[seen.port])
            seen.port = findings->port = (uint16_t)port;
    if (!seen.port)
        error_set(error, "%s holds no UDP datagrams.", file->path);

    file->inherited = true;
    file->fd = memfd_create("datagrams", MFD_CLOEXEC);
    if (!error_is_set(error) && read_capture(file->path, &seen, error) &&
        !write_all(file->fd, buffer_view(&seen.lines)))
        error_set(error, "cannot copy the datagrams of %s: %m", file->path);
    buffer_free(&seen.lines);
    /* Payloads that only look compressed are still bytes. */
    if (!error_is_set(error) && !study_file(arena, file, findings, &(struct error){0}))
        findings->format = AS_RAW;
    close(file->fd);
    return !error_is_set(error);
}

bool init_study(struct arena *arena, const char *path, struct findings *findings,
                struct error *error)
{
    InputFile *file = PLAN_NEW(arena, InputFile, input_file);
    file->path = arena_string(arena, str_of(path));
    if (utf8_valid_prefix(str_of(file->path)) < strlen(path))
        return error_set(error, "a pipeline cannot name %s, because that name is not UTF-8.", path);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return error_set(error, "cannot read %s: %m", path);
    struct stat status;
    uint32_t first_word = 0;
    bool has_data = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
                    read(fd, &first_word, sizeof first_word) > 0;
    close(fd);
    if (!has_data)
        return error_set(
            error, "init needs a regular file with some data in it, and %s is not one.", path);
    if (capture_has_magic(first_word))
        return study_capture(arena, file, findings, error);
    if (!study_file(arena, file, findings, error))
        return false;
    if (findings->format == AS_RAW && is_named_as_csv(path))
        return error_set(error, CSV_NOT_UTF8, path);
    return findings->format != AS_RAW ||
           error_set(error,
                     "%s is neither UTF-8 text nor an uncompressed capture. If it is text, save it "
                     "as UTF-8. For packed records, use ReadFromFiles with a `layout`.",
                     path);
}
