/* avr_host PROCESSOR FIRMWARE INPUT OUTPUT runs avr.c in simavr, and prints the most bytes of stack that it used. */
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>
#include <simavr/sim_io.h>
#include <stdio.h>
#include <stdlib.h>

enum { GPIOR0 = 0x3E, GPIOR1 = 0x4A, GPIOR2 = 0x4B };
static FILE *input, *output;
static avr_cycle_count_t began;
static unsigned lowest = 0xFFFF;

static uint8_t receive(avr_t *avr, avr_io_addr_t address, void *unused) {
    const int byte = fgetc(input);
    if (byte == EOF) {
        printf("\n%u\n", avr->ramend - lowest);
        exit(0);
    }
    return byte;
}

static void send(avr_t *avr, avr_io_addr_t address, uint8_t byte, void *unused) {
    const uint32_t cycles = avr->cycle - began;
    if (address == GPIOR0) fputc(byte, output);
    if (address == GPIOR1) began = avr->cycle;
    if (address == GPIOR2) fwrite(&cycles, sizeof cycles, 1, output);
}

int main(int count, char **arguments) {
    static elf_firmware_t firmware;
    avr_t *avr = avr_make_mcu_by_name(arguments[1]);
    input = fopen(arguments[3], "rb"), output = fopen(arguments[4], "wb");
    if (!avr || !input || !output || elf_read_firmware(arguments[2], &firmware)) return 1;
    avr_init(avr);
    avr_load_firmware(avr, &firmware);
    avr_register_io_read(avr, GPIOR0, receive, NULL);
    avr_register_io_write(avr, GPIOR0, send, NULL);
    avr_register_io_write(avr, GPIOR1, send, NULL);
    avr_register_io_write(avr, GPIOR2, send, NULL);
    for (unsigned last = avr->ramend, held = 0; avr_run(avr) == cpu_Running;) {
        /* The pointer is set a byte at a time, two instructions apart, so a value counts only once it has held. */
        const unsigned pointer = avr->data[R_SPL] | avr->data[R_SPH] << 8;
        held = pointer >> 8 == last >> 8 ? held + 1 : 0;
        if (held > 1 && pointer < lowest) lowest = pointer;
        last = pointer;
    }
    return 1;
}
