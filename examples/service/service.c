/*
 * A small service with events, a span and counters, for any .NET tool to attach to.
 *
 *     service [SECONDS]     runs for that long, or until it is interrupted
 */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <tracepipe/tracepipe.h>
#include <unistd.h>

enum {
    ORDERS = 0x1,
    REQUESTS = 0x2
};

TP_PROVIDER(shop, "Example-Shop");
TP_EVENT(shop, order_placed, 1, TP_LEVEL_INFO, ORDERS, TP_I32(items), TP_STR(customer));
TP_EVENT(shop, order_refused, 2, TP_LEVEL_WARNING, ORDERS, TP_STR(customer), TP_STR(reason));
TP_SPAN(shop, checkout, 3, TP_LEVEL_INFO, REQUESTS, TP_U64(order));

static tp_counter *orders;
static tp_counter *checkout_time;
static atomic_bool is_closing;

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Stands for real work, and is inlined so that a profile charges it to its callers. */
__attribute__((always_inline)) static inline uint64_t churn(uint64_t state, int rounds)
{
    for (int round = 0; round < rounds; round++)
        state = (state ^ state >> 31) * 0x9E3779B97F4A7C15U + 1;
    return state;
}

/* Three quarters of the work. */
__attribute__((noinline)) static uint64_t price_items(uint64_t order)
{
    return churn(order, 1500000);
}

/* One quarter. */
__attribute__((noinline)) static uint64_t check_fraud(uint64_t price)
{
    return churn(price, 500000);
}

__attribute__((noinline)) static void check_out(uint64_t order)
{
    static const char *const customers[] = {"Ada", "Grace", "Zoë"};
    const char *customer = customers[order % 3];
    double began_ms = now_ms();
    tp_span span;
    TP_BEGIN(&span, shop, checkout, order);

    uint64_t risk = check_fraud(price_items(order));
    if (risk % 10 == 0)
        TP_WRITE(shop, order_refused, customer, "the card was declined");
    else
        TP_WRITE(shop, order_placed, (int32_t)(1 + order % 5), customer);

    TP_END(&span, shop, checkout);
    tp_counter_add(orders, 1);
    tp_counter_record(checkout_time, now_ms() - began_ms);
}

static void *serve_orders(void *unused)
{
    pthread_setname_np(pthread_self(), "orders");
    for (uint64_t order = 1; !is_closing; order++) {
        check_out(order);
        usleep(1000);
    }
    return unused;
}

static double read_uptime(void *started_ms)
{
    return (now_ms() - *(const double *)started_ms) / 1e3;
}

static void add_counters(double *started_ms)
{
    tp_counter *uptime = NULL;
    const tp_counter_options rate = {
        .size = sizeof rate, .kind = TP_COUNTER_RATE, .name = "orders", .unit = "{order}"};
    const tp_counter_options histogram = {.size = sizeof histogram,
                                          .kind = TP_COUNTER_HISTOGRAM,
                                          .name = "checkout-time",
                                          .unit = "ms"};
    const tp_counter_options gauge = {.size = sizeof gauge,
                                      .name = "uptime",
                                      .unit = "s",
                                      .poll = read_uptime,
                                      .context = started_ms};
    /* A counter that cannot be made is NULL, which is safe to use. */
    tp_counter_new(&orders, TP_PROVIDER_HANDLE(shop), &rate);
    tp_counter_new(&checkout_time, TP_PROVIDER_HANDLE(shop), &histogram);
    tp_counter_new(&uptime, TP_PROVIDER_HANDLE(shop), &gauge);
}

int main(int argc, char **argv)
{
    double started_ms = now_ms();
    add_counters(&started_ms);
    if (tp_init(NULL) != 0)
        return 1;

    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &endings, NULL);
    alarm(argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 0);

    pthread_t worker;
    if (pthread_create(&worker, NULL, serve_orders, NULL) != 0)
        return 1;
    printf("Serving. Try: tracepipe collect -p %d --duration 5s\n", getpid());
    fflush(stdout);

    int ending = 0;
    sigwait(&endings, &ending);
    is_closing = true;
    pthread_join(worker, NULL);
    tp_shutdown();
    return 0;
}
