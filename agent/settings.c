#include "settings.h"

#include "gputap/records.h"

#include <stdio.h>
#include <unistd.h>

struct settings settings;

// The innermost launcher comes first: torchrun may itself be one task of srun or mpirun.
static const char *const RANKS[] = {"RANK",      "OMPI_COMM_WORLD_RANK", "PMI_RANK",
                                    "PMIX_RANK", "SLURM_PROCID",         NULL};
static const char *const LOCAL_RANKS[] = {"LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK",
                                          "MPI_LOCALRANKID", "SLURM_LOCALID", NULL};
static const char *const WORLD_SIZES[] = {"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                          "SLURM_NTASKS", NULL};
static const char *const JOB_IDS[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID",
                                      "TORCHELASTIC_RUN_ID", NULL};

static const char *first_set(const char *const *variables) {
    for (; *variables; variables++) {
        const char *value = getenv(*variables);
        if (value && *value)
            return value;
    }
    return "";
}

static int64_t first_number(const char *const *variables) {
    const char *text = first_set(variables);
    char *end;
    long long number = strtoll(text, &end, 10);
    return end != text && *end == '\0' && number >= 0 ? number : RECORD_NULL;
}

// Made absolute now, as the app may change its directory.
static void read_spool(void) {
    const char *path = first_set((const char *const[]){SPOOL_VARIABLE, NULL});
    settings.is_spool_chosen = *path;
    if (!settings.is_spool_chosen)
        path = first_set((const char *const[]){"TMPDIR", NULL});
    if (!*path)
        path = P_tmpdir;
    char *directory = path[0] == '/' ? NULL : getcwd(NULL, 0);
    snprintf(settings.spool, sizeof settings.spool, "%s%s%s%s", directory ? directory : "",
             directory ? "/" : "", path, settings.is_spool_chosen ? "" : "/gputap-XXXXXX");
    free(directory);
}

void settings_read(void) {
    for (enum choice_option option = 0; option < CHOICE_OPTION_COUNT; option++) {
        int value = choice_from_environment(option);
        settings.is_misspelt[option] = value < 0;
        settings.choices[option] = value < 0 ? 0 : value;
    }
    settings.is_nvtx_injected = getenv("NVTX_INJECTION64_PATH");
    read_spool();
    settings.rank = first_number(RANKS);
    settings.local_rank = first_number(LOCAL_RANKS);
    settings.world_size = first_number(WORLD_SIZES);
    snprintf(settings.job_id, sizeof settings.job_id, "%s", first_set(JOB_IDS));
}
