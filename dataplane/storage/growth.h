/* What can be known about a file that another process writes. */
#pragma once

enum writers {
    WRITERS_NONE,
    WRITERS_SOME,
    WRITERS_UNKNOWN, /* the file is another user's, or its file system does not say */
};

/* Whether any process has the file open for writing. `fd` is open for reading only. */
enum writers file_writers(int fd);
