#pragma once

/* In the child of a fork, which would otherwise repeat its parent's activity ids. */
void tp_activity_forget_prefix(void);
