#include "tool/target/resume_service.h"

#include "tool/target/runtime_list.h"

static void *open_service(const tp_port *port)
{
    tp_runtime_list *runtime_list = tp_alloc(1, sizeof *runtime_list);
    tp_runtime_list_listen(runtime_list, port, (tp_pid)tp_own_pid());
    return runtime_list;
}

static void advance_service(void *service)
{
    tp_runtime_list *runtime_list = service;
    TP_EACH (runtime, runtime_list->runtimes)
        tp_runtime_resume(*runtime);
    tp_runtime_list_advance(runtime_list);
}

static void close_service(void *service)
{
    tp_runtime_list_free(service);
    free(service);
}

const tp_port_service tp_resume_service = {open_service, advance_service, close_service};
