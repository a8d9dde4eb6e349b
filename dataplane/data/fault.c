#include "dataplane/data/fault.h"

void faults_add(struct faults *faults, size_t row, Reason reason, const char *format, ...)
{
    if (faults_has(faults, row))
        return;
    if (!faults->rows)
        faults->rows = arena_zalloc(faults->arena, faults->row_count * sizeof(struct fault));
    va_list args;
    va_start(args, format);
    faults->rows[row] = (struct fault){reason, arena_vprintf(faults->arena, format, args)};
    va_end(args);
    faults->failed_count++;
}
