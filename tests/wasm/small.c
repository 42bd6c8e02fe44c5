/* A small program with one event, or with BARE none. It allocates, as nearly every program does. */
#include <stdio.h>
#include <stdlib.h>

#ifndef BARE
#include <tracepipe/tracepipe.h>

TP_PROVIDER(shop, "Example-Shop");
TP_EVENT(shop, order_placed, 1, TP_LEVEL_INFO, 0x1, TP_I32(items), TP_STR(customer));
#endif

int main(void)
{
#ifndef BARE
    if (tp_init(NULL) != 0)
        return 1;
    TP_WRITE(shop, order_placed, 3, "Ada");
    tp_shutdown();
#endif
    void *volatile order = malloc(1);
    free(order);
    return puts("placed") < 0;
}
