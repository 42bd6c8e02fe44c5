/* libdw opens a backend for a processor only to unwind stacks, which the tool does only on Linux.
 */
void ebl_closebackend(void *backend)
{
    (void)backend;
}
