/* A user of libtracepipe that needs no header of a C library, so that any compiler can build it.
 * It writes an event on several threads and then, with an argument, more until that file exists. */
#include <tracepipe/tracepipe.h>

#ifdef __cplusplus
extern "C" {
#endif
void run_on_threads(void (*work)(void), int count);
bool wait_for_file(const char *path);
#ifdef __cplusplus
}
#endif

TP_PROVIDER(shop, "Example-Shop");
TP_EVENT(shop, order_placed, 1, TP_LEVEL_INFO, 0x1, TP_I32(items), TP_STR(customer));
TP_SPAN(shop, packing, 2, TP_LEVEL_INFO, 0x1, TP_ARRAY(U16, sizes));

enum {
    THREADS = 4,
    ORDERS = 5000
};

static void place_orders(void)
{
    static const uint16_t sizes[] = {1, 2};
    tp_span span;
    TP_BEGIN(&span, shop, packing, sizes, 2);
    for (int order = 0; order < ORDERS; order++)
        TP_WRITE(shop, order_placed, order, "Ada");
    TP_END(&span, shop, packing);
}

/* It leaves the end of the sessions to the exit. */
int main(int argc, char **argv)
{
    if (tp_init(0) != 0)
        return 1;
    run_on_threads(place_orders, THREADS);
    while (argc > 1 && !wait_for_file(argv[1]))
        TP_WRITE(shop, order_placed, -1, "Grace");
    return 0;
}
