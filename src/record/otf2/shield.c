/* EZTrace wraps allocation, locks and I/O, and hangs if it first meets one of those calls while it writes a definition.
 * It has a switch for each thread that lets calls pass, and that keeps ours out of the trace too. */
#include "record/otf2/archive.h"

__attribute__((weak)) OTF2_API int recursion_shield_on(void);
__attribute__((weak)) OTF2_API void set_recursion_shield_on(void);
__attribute__((weak)) OTF2_API void set_recursion_shield_off(void);

static _Thread_local unsigned depth;
static _Thread_local bool raised;

void tmill__otf2_hide(void) {
    if (depth++ || !recursion_shield_on || !set_recursion_shield_on || !set_recursion_shield_off) return;
    raised = !recursion_shield_on();
    if (raised) set_recursion_shield_on();
}

void tmill__otf2_show(void) {
    if (!--depth && raised) set_recursion_shield_off();
}
