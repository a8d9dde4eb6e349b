/* The few things that control does to files and folders. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <sys/types.h>

#include "dataplane/base/arena.h"
#include "dataplane/base/error.h"

/* Makes the folder and those above it, and checks that files can be created in it. */
bool folder_make(struct arena *arena, const char *path, mode_t mode, struct error *error);

/* For a file or a folder. */
bool path_sync(const char *path, struct error *error);

const char *path_folder(struct arena *arena, const char *path);

/* Writes a message as a file, in place of any that is there. It is not synced. */
bool message_write(const char *path, const ProtobufCMessage *message, struct error *error);

/* NULL, with no error, if there is no such file. The caller frees the message. */
void *message_read(const char *path, const ProtobufCMessageDescriptor *descriptor,
                   struct error *error);
