/* The tar headers of a member that is too large to write in a test. */
#include "profile/cube/cube.h"
#include "support/check.h"

enum { BLOCK = 512, SIZE = 124, TYPE = 156 };

int main(void) {
    tmill__buffer out = {0};
    tmill__cube_start_member(&out, 3, ".data", (UINT64_C(8) << 30) - 1);
    CHECK(out.count == BLOCK && !strcmp(out.at + SIZE, "77777777777"));
    out.count = 0;
    tmill__cube_start_member(&out, 3, ".data", UINT64_C(8) << 30);
    CHECK(out.count == (size_t)3 * BLOCK && out.at[TYPE] == 'x' && !strcmp(out.at + SIZE, "00000000023"));
    CHECK(!strcmp(out.at + BLOCK, "19 size=8589934592\n") && !strcmp(out.at + out.count - BLOCK, "3.data"));
    free(out.at);
    return 0;
}
