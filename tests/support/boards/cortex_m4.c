/* QEMU's mps2-an386 board, from reset. It reaches the files `input` and `output` by Arm's semihosting. */
#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define COPROCESSOR_ACCESS REGISTER(0xE000ED88)
#define TIMER_CONTROL REGISTER(0x40000000)
#define TIMER_VALUE REGISTER(0x40000004)
enum { OPEN = 1, WRITE = 5, READ = 6, EXIT = 0x18, FINISHED = 0x20026, READ_BYTES = 1, WRITE_BYTES = 5 };
/* The timer counts down at 25 MHz, and under -icount shift=7 every instruction takes 128 ns. */
enum { TICK_NS = 40, INSTRUCTION_NS = 128 };

int main(void);
static uintptr_t input, output;

static uintptr_t host(uintptr_t operation, const void *arguments) {
    register uintptr_t r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = arguments;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

int receive(void *bytes, unsigned size) { return !host(READ, (uintptr_t[]){input, (uintptr_t)bytes, size}); }

void send(const void *bytes, unsigned size) { host(WRITE, (uintptr_t[]){output, (uintptr_t)bytes, size}); }

void start_counting(void) { TIMER_VALUE = UINT32_MAX; }

void send_count(void) {
    const uint32_t instructions = ((uint64_t)(UINT32_MAX - TIMER_VALUE) * TICK_NS + INSTRUCTION_NS / 2) / INSTRUCTION_NS;
    send(&instructions, sizeof instructions);
}

void _start(void) {
    COPROCESSOR_ACCESS = 0xF << 20; /* the floating-point unit */
    __asm__ volatile("dsb; isb");
    TIMER_CONTROL = 1;
    input = host(OPEN, (uintptr_t[]){(uintptr_t) "input", READ_BYTES, 5});
    output = host(OPEN, (uintptr_t[]){(uintptr_t) "output", WRITE_BYTES, 6});
    main();
    host(EXIT, (void *)FINISHED);
}

/* The board has RAM at address 0 too, so the program runs where QEMU loads it. A fault locks up, which ends QEMU. */
__attribute__((section(".vectors"), used)) static const uintptr_t vectors[] = {0x20100000, (uintptr_t)_start, 0, 0};
