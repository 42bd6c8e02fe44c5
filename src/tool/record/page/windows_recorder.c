#include "tool/record/page/page_recorder.h"
#include "tool/target/browser/page.h"

/* No page opens on Windows, and the attempt says why. */
bool tp_record_page(tp_page_recording *recording, tp_error *error)
{
    return tp_page_open(&(tp_page_options){.url = recording->address}, error) != NULL;
}
