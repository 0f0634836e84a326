/* Firmware that replays one episode to controller.h. A board gives receive, send, and the two calls around a step. */
#include "controller.h"

int receive(void *bytes, unsigned size);
void send(const void *bytes, unsigned size);
void start_counting(void);
void send_count(void);

static fx2d_memory memory;
static float observation[FX2D_OBSERVATIONS], command[FX2D_COMMANDS];

__attribute__((noinline)) static void tick(void) { fx2d_step(&memory, observation, command); }

int main(void) {
    fx2d_reset(&memory);
    while (receive(observation, sizeof observation)) {
        start_counting();
        tick();
        send_count();
        send(command, sizeof command);
    }
    return 0;
}
