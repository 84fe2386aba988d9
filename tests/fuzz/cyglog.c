/* Fuzzes the reader of cyglogs, and the search for a log's load bias in this very program. */
#include <fcntl.h>

#include "base/cleanup.h"
#include "report/resolve/survey.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct image *program;
    if (!program && image_open(open("/proc/self/exe", O_RDONLY), "fuzzer", &program))
        abort();
    AUTO_FCLOSE FILE *log = fmemopen((void *)data, size, "r");
    struct log_survey survey;
    if (log)
        error_free(log_survey(log, program, &survey));
    return 0;
}
