/* An AVR talks to avr_host.c through its three spare registers. */
#include <avr/io.h>

int receive(void *bytes, unsigned size) {
    for (uint8_t *byte = bytes; size--;) *byte++ = GPIOR0;
    return 1; /* the host stops when its input ends */
}

void send(const void *bytes, unsigned size) {
    for (const uint8_t *byte = bytes; size--;) GPIOR0 = *byte++;
}

void start_counting(void) { GPIOR1 = 0; }

void send_count(void) { GPIOR2 = 0; }
