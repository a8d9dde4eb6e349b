/* Merging sessions. See combine_keyed.h. */
#include "dataplane/ops/combine_keyed.h"

/* A session with new bounds is a new window, whose panes count from the start. */
static void resize(struct combine *self, struct key_window *session, int64_t start, int64_t end)
{
    if (start == session->span.start && end == session->span.end)
        return;
    session->span.start = start;
    session->span.end = end;
    session->pane_count = session->early_count = 0;
    if (session->ended && end > self->keyed->watermark) {
        session->ended = session->owes_on_time = false;
        trigger_reset(self->keyed->trigger, trigger_words(self, session));
    }
}

/* Returns the one that is left: the larger, so that no row is copied often. */
static page_ref join(struct combine *self, struct merges *merges, struct intervals set,
                     page_ref first, page_ref second)
{
    struct keyed *keyed = self->keyed;
    struct key_window *kept = key_window_at(keyed, first), *gone = key_window_at(keyed, second);
    int64_t start = kept->span.start, end = gone->span.end;
    if (gone->rows > 2 * kept->rows) {
        kept = gone;
        gone = key_window_at(keyed, first);
        first = second;
    }
    intervals_remove(set, &gone->span);
    resize(self, gone, start, end);
    resize(self, kept, start, end);
    gone->closed = true;
    kept->rows += gone->rows;
    kept->owes_on_time |= gone->owes_on_time;
    trigger_merge(keyed->trigger, trigger_words(self, kept), trigger_words(self, gone));
    merges_add(self, merges, keyed->windows, kept->accumulators, keyed->windows,
               gone->accumulators);
    return first;
}

page_ref sessions_find(struct combine *self, struct merges *merges, struct intervals set,
                       const struct piece *piece)
{
    page_ref ref = intervals_overlapping(set, piece->start, piece->end), next;
    if (!ref)
        return 0;
    struct key_window *session = key_window_at(self->keyed, ref);
    while (piece->end > session->span.end &&
           (next = intervals_overlapping(set, session->span.end, piece->end))) {
        ref = join(self, merges, set, ref, next);
        session = key_window_at(self->keyed, ref);
    }
    resize(self, session, MIN(session->span.start, piece->start),
           MAX(session->span.end, piece->end));
    return ref;
}
