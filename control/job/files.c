#include "control/job/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dataplane/storage/writer.h"

const char *path_folder(struct arena *arena, const char *path)
{
    return dirname(arena_string(arena, str_of(path)));
}

bool folder_make(struct arena *arena, const char *path, mode_t mode, struct error *error)
{
    char *partial = arena_printf(arena, "%s/", path);
    for (char *slash = partial; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(partial, mode) < 0 && errno != EEXIST)
            return error_set(error, "cannot create the folder %s: %m", partial);
        *slash = '/';
    }
    return access(partial, W_OK | X_OK) == 0 || error_set(error, "cannot write in %s: %m", path);
}

bool path_sync(const char *path, struct error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    /* Some file systems have nothing to sync a folder with. */
    bool synced = (fd >= 0 && (fsync(fd) == 0 || errno == EINVAL)) ||
                  error_set(error, "cannot sync %s: %m", path);
    if (fd >= 0)
        close(fd);
    return synced;
}

bool message_write(const char *path, const ProtobufCMessage *message, struct error *error)
{
    uint8_t *packed = must_alloc(protobuf_c_message_get_packed_size(message) + 1);
    struct str bytes = {(const char *)packed, protobuf_c_message_pack(message, packed)};
    unlink(path);
    bool written = write_file(path, COMPRESSION__UNCOMPRESSED, bytes, error);
    free(packed);
    return written;
}

void *message_read(const char *path, const ProtobufCMessageDescriptor *descriptor,
                   struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        if (errno != ENOENT)
            error_set(error, "cannot read %s: %m", path);
        return NULL;
    }
    struct buffer bytes = {0};
    for (size_t count; (count = fread(buffer_reserve(&bytes, BUFSIZ), 1, BUFSIZ, file));)
        bytes.len += count;
    void *message = ferror(file) ? NULL
                                 : protobuf_c_message_unpack(descriptor, NULL, bytes.len,
                                                             (uint8_t *)bytes.data);
    if (!message)
        error_set(error, "%s is damaged", path);
    buffer_free(&bytes);
    fclose(file);
    return message;
}
