#pragma once

#include "tool/model/runtime_events.h"
