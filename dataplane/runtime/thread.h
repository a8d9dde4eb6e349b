/* The polling loop: a pinned thread that steps a worker, spins a little, and then sleeps. */
#pragma once

#include <pthread.h>

#include "dataplane/runtime/job.h"

/* Runs a thread for each worker, and returns when all have finished. */
void threads_run(struct job *job);

/* Ends the process if it cannot. */
void must_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);
