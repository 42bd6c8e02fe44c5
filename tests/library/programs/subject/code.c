/* Modes for stacks, samples and registered code. */
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "subject.h"

static volatile long sink;

OWN_FRAME static void descend(int depth)
{
    if (depth > 1)
        descend(depth - 1);
    else
        TP_WRITE(test, pair, 0, 0);
    sink++;
}

/* What code without frame pointers looks like to a walker: any value where a link should be. */
OWN_FRAME static void write_below_link(uintptr_t link)
{
    volatile uintptr_t *record = __builtin_frame_address(0);
    uintptr_t saved = *record;
    *record = link;
    TP_WRITE(test, pair, 1, 0);
    *record = saved;
}

static size_t walk_own_stack(void *context, uint64_t *frames, size_t capacity)
{
    (void)capacity;
    frames[0] = *(const uint64_t *)context;
    return 1;
}

void run_stacks(const long *numbers)
{
    (void)numbers;
    descend(10);
    descend(1000);
    const uintptr_t links[] = {
        0, 1, 4096, (uintptr_t)&sink, UINTPTR_MAX - 7, (uintptr_t)&links + (1U << 30)};
    for (size_t at = 0; at < sizeof links / sizeof *links; at++)
        write_below_link(links[at]);
    uint64_t frame = 0xABC0;
    const tp_thread_options options = {
        .size = sizeof options, .walk_stack = walk_own_stack, .context = &frame};
    REQUIRE(tp_thread_configure(&options) == 0);
    TP_WRITE(test, pair, 2, 0);
    tp_thread_configure(NULL);
}

/* A leaf like this has no frame, so only the unwinder's repair finds its caller. */
OWN_FRAME static void spin(void)
{
    for (int count = 0; count < 100000; count++)
        sink++;
}

/* Each turn lasts many scheduler ticks, so that few samples still give the split closely. */
static const double round_seconds = 0.15;

OWN_FRAME static void seventy(void)
{
    for (double end = thread_seconds() + 0.7 * round_seconds; thread_seconds() < end;)
        spin();
    sink++;
}

OWN_FRAME static void thirty(void)
{
    for (double end = thread_seconds() + 0.3 * round_seconds; thread_seconds() < end;)
        spin();
    sink++;
}

static void *sleep_undisturbed(void *unused)
{
    for (;;)
        REQUIRE(usleep(1000) == 0);
    return unused;
}

/* split MILLISECONDS: a 70/30 split, beside a thread whose sleeps must never be interrupted. */
void run_split(const long *numbers)
{
    pthread_t sleeper;
    REQUIRE(pthread_create(&sleeper, NULL, sleep_undisturbed, NULL) == 0);
    while (thread_seconds() * 1000 < (double)numbers[0]) {
        seventy();
        thirty();
    }
}

/* jit MILLISECONDS: generated code that counts its argument down, on line 12 of script.jit. */
void run_jit(const long *numbers)
{
#ifdef __x86_64__
    static const uint8_t code[] = {0x90, 0x90, 0x90, 0x90, 0x48, 0xFF, 0xCF,
                                   0x75, 0xFB, 0x90, 0x90, 0x90, 0xC3};
#else
    static const uint32_t code[] = {0xD503201F, 0xF1000400, 0x54FFFFE1, 0xD65F03C0};
#endif
    static const tp_source_line lines[] = {{0, 11}, {4, 12}, {12, 13}};
    char *page = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(page != MAP_FAILED);
    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, page + sizeof code);
    tp_method_options method = {.size = sizeof method,
                                .scope = "Script",
                                .name = "countdown",
                                .code = page,
                                .code_bytes = sizeof code,
                                .file = "script.jit",
                                .lines = lines,
                                .line_count = 3};
    uint64_t address = 0;
    REQUIRE(tp_module_register("script.jit", &method.module) == 0);
    REQUIRE(tp_method_register(&method, &address) == 0);
    while (thread_seconds() * 1000 < (double)numbers[0])
        ((void (*)(long))page)(1000000);
    await_end_of_input();
}
