/* Uses every macro, and is compiled as C and as C++. Prints its flavour. */
#include <stdio.h>
#include <tracepipe/tracepipe.h>

TP_PROVIDER(shop, "Example-Shop");
TP_EVENT(shop, order_placed, 1, TP_LEVEL_INFO, 0x1, TP_I32(items), TP_STR(customer));
TP_EVENT(shop, opened, 2, TP_LEVEL_INFO, 0x1);
TP_EVENT_FULL(shop, unused, 3, 1, TP_OPCODE_INFO, TP_EVENT_NO_STACK, TP_LEVEL_INFO, 0, TP_BOOL(a),
              TP_F32(b), TP_GUID(c), TP_POINTER(d), TP_OBJECT(e, TP_ARRAY(STR, f), TP_STRN(g)));
TP_SPAN(shop, visit, 4, TP_LEVEL_INFO, 0x1);

#ifdef WRONG_NUMBERS
TP_EVENT_FULL(shop, swapped, 6, 0, TP_OPCODE_INFO, TP_LEVEL_INFO, TP_EVENT_NO_STACK, 0);
TP_SPAN(shop, last, TP_MAX_EVENT_ID, TP_LEVEL_INFO, 0);
#endif

TP_DECLARE_PROVIDER(shared);
TP_DECLARE_EVENT(shared, plain, 1, TP_LEVEL_INFO, 0, TP_U8(a));
TP_DECLARE_EVENT_FULL(shared, full, 2, 1, TP_OPCODE_INFO, 0, TP_LEVEL_INFO, 0);
TP_DECLARE_SPAN(shared, work, 3, TP_LEVEL_INFO, 0, TP_F64(a));
TP_DEFINE_PROVIDER(shared, "Example-Shared");
TP_DEFINE_EVENT(shared, plain);
TP_DEFINE_EVENT(shared, full);
TP_DEFINE_SPAN(shared, work);

/* A name that the library also uses inside. */
int tp_buffer_free(void);
int tp_buffer_free(void)
{
    return 0;
}

int main(void)
{
    if (tp_init(NULL) != 0)
        return 1;
    tp_span span;
    TP_BEGIN(&span, shop, visit);
    TP_WRITE(shop, opened);
#ifdef WRONG_ARGUMENTS
    TP_WRITE(shop, order_placed, "Ada", 3);
#endif
    TP_WRITE(shop, order_placed, 3, "Ada");
    TP_WRITE_FROM_SIGNAL(shared, plain, 1);
    TP_END(&span, shop, visit);
    puts(tp_is_available() ? "diagnostics" : "production");
    tp_shutdown();
    return tp_buffer_free();
}
