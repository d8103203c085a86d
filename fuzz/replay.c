/* fuzz-replay TARGET [--every-job] FILE...: runs inputs without libFuzzer. */
#include "targets.h"

#include "base/file.h"

#include <stdio.h>

int main(int argc, char **argv) {
    const fuzz_target *target = fuzz_start(argc > 1 ? argv[1] : "");
    bool every_job = argc > 2 && !strcmp(argv[2], "--every-job");
    tmill__buffer input = {0};
    for (int i = 2 + every_job; i < argc; i++) {
        fuzz_require(tmill__read_file(argv[i], SIZE_MAX, &input, NULL) == TMILL_OK && input.count, "an input");
        for (unsigned job = 0; job < (every_job ? target->jobs : 1); job++) {
            if (every_job) input.at[0] = (char)job;
            fprintf(stderr, "fuzz: %s, job %u\n", argv[i], (uint8_t)input.at[0] % target->jobs);
            fuzz_one(target, (const uint8_t *)input.at, input.count);
        }
    }
    free(input.at);
    return 0;
}
