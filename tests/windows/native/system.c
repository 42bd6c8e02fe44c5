/* What traced.c needs from Windows. */
#include <stdbool.h>
#include <stdio.h>
#include <windows.h>

static void (*thread_work)(void);

static DWORD WINAPI run(void *unused)
{
    (void)unused;
    thread_work();
    return 0;
}

/* Two at a time, so that later threads take over what earlier ones leave. */
void run_on_threads(void (*work)(void), int count)
{
    thread_work = work;
    for (int done = 0; done < count; done += 2) {
        HANDLE pair[] = {CreateThread(NULL, 0, run, NULL, 0, NULL),
                         CreateThread(NULL, 0, run, NULL, 0, NULL)};
        WaitForMultipleObjects(2, pair, TRUE, INFINITE);
    }
    printf("ready %lu\n", GetCurrentProcessId());
    (void)fflush(stdout);
}

bool wait_for_file(const char *path)
{
    Sleep(10);
    return GetFileAttributesA(path) != INVALID_FILE_ATTRIBUTES;
}
