#include "dataplane/storage/growth.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

enum writers file_writers(int fd)
{
    /* A writer who opens the file during the lease sends a signal. By default this one is ignored.
     */
    fcntl(fd, F_SETSIG, SIGURG);
    if (fcntl(fd, F_SETLEASE, F_RDLCK) < 0)
        return errno == EAGAIN ? WRITERS_SOME : WRITERS_UNKNOWN;
    fcntl(fd, F_SETLEASE, F_UNLCK);
    return WRITERS_NONE;
}
