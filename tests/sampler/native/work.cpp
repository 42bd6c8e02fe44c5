// work MODE SECONDS [PLUGIN...]: programs whose profile is known. SECONDS is CPU time.
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

static volatile unsigned long sink;

template <typename Work> static void repeat(double seconds, Work work)
{
    auto now = [] {
        timespec time;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
        return time.tv_sec + time.tv_nsec / 1e9;
    };
    for (double end = now() + seconds; now() < end;)
        work();
}

namespace shop
{
template <int Kind> struct Loop {
    __attribute__((noinline)) static void spin(unsigned long steps)
    {
        // Calling out makes this no leaf, so that it keeps a frame and its caller is seen.
        unsigned long value = getpid();
        while (steps-- > 0)
            value = (value ^ value >> 7) * 6364136223846793005UL + Kind;
        sink = value;
    }
};

__attribute__((noinline)) void split(double seconds)
{
    repeat(seconds, [] {
        // Rounds differ in length, so as not to fall in step with the sampler.
        unsigned long steps = 50000 + std::rand() % 100000;
        Loop<3>::spin(3 * steps);
        Loop<1>::spin(steps);
    });
}
} // namespace shop

__attribute__((noinline)) static void descend(int depth, double seconds)
{
    depth > 0 ? descend(depth - 1, seconds) : shop::split(seconds);
    sink = depth;
}

static void start_threads(double seconds)
{
    std::puts("ready");
    std::fflush(stdout);
    for (;;)
        std::thread([=] {
            pthread_setname_np(pthread_self(), "newcomer");
            descend(100, seconds);
        }).join();
}

static void load_in_turn(double seconds, char **paths)
{
    for (; *paths; paths++) {
        void *plugin = dlopen(*paths, RTLD_NOW);
        auto run = reinterpret_cast<unsigned long (*)(unsigned long)>(dlsym(plugin, "run"));
        repeat(seconds, [=] { sink = run(300000); });
        dlclose(plugin);
    }
}

static void use_the_system(double seconds)
{
    static char bytes[1 << 20];
    int zeros = open("/dev/zero", O_RDONLY);
    repeat(seconds, [=] { sink = read(zeros, bytes, sizeof bytes); });
    repeat(seconds, [] {
        for (int i = 0; i < 10000; i++)
            sink = std::time(nullptr);
    });
}

int main(int, char **argv)
{
    std::string mode = argv[1];
    double seconds = std::atof(argv[2]);
    if (mode == "split") {
        shop::split(seconds);
    } else if (mode == "threads") {
        start_threads(seconds);
    } else if (mode == "plugins") {
        load_in_turn(seconds, argv + 3);
    } else if (mode == "system") {
        use_the_system(seconds);
    } else if (mode == "fork") {
        if (fork() == 0)
            repeat(seconds, [] { shop::Loop<2>::spin(300000); });
        else if (wait(nullptr) > 0)
            execl(argv[0], argv[0], "split", argv[2], nullptr);
    }
}
