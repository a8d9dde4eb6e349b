/* `millrace run`: one job, in the foreground. */
#include "control/cli/commands.h"
#include "control/cli/foreground.h"

enum exit_status command_run(struct arena *arena, const struct options *options)
{
    foreground_prepare();
    struct planned planned;
    struct identity identity = {0};
    struct error error = {0};
    bool ready = load_pipeline(arena, options, &planned, &error) &&
                 identity_claim(arena, options->file, options->state_dir, &identity, &error);
    if (ready && !commit_recover(identity.folder, &error)) {
        complain("cannot finish the last run's commit: %s", error.message);
        return EXIT_FAILED;
    }
    planned.options.temporary_prefix = identity.run_temporaries;
    if (!ready || !planner_run(&planned, &error) ||
        !dead_letters_unwatched(arena, planned.plan, &identity,
                                foreground_dead_letter_folder(arena, options, &identity), &error)) {
        complain("%s", error.message);
        return EXIT_INVALID;
    }

    struct foreground self = {.options = options};
    enum exit_status status = foreground_run(&self, &planned, &identity);
    for (size_t i = 0; i < self.difference_count; i++)
        difference_print(stderr, "millrace: ", &self.differences[i]);
    summary_print(&self.job, options->quiet || options->json);
    if (options->json)
        print_json(summary_as_json(&self.job));
    supervisor_close(&self.job);
    return status;
}
