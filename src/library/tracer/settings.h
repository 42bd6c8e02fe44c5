/* Settings from the environment: TRACEPIPE_NAME, or else DOTNET_NAME. These need the lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct tp_setting {
    const char *text; /* NULL if it is not set, or is empty */
    /* It came under DOTNET_, and so may have been meant for a parent or for .NET itself. */
    bool is_inherited;
} tp_setting;

/* While they are ignored, every setting reads as not set. */
void tp_settings_ignore(bool ignore);
tp_setting tp_setting_get(const char *name);
/* .NET reads its numbers as hexadecimal, so `base` is 16 for each setting that it has too. */
uint32_t tp_setting_number(const char *name, unsigned base, uint32_t otherwise);

/* Starts the session that the settings ask for, if any. */
void tp_settings_start_session(bool beside_dotnet, bool is_first_start);
/* If .NET has been loaded since, and will write that session's file, moves on to another file. */
void tp_settings_yield_to_dotnet(void);
