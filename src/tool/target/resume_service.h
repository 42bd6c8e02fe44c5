/* What a launch's supervisor does with the port: it lets every runtime that dials in go on. */
#pragma once

#include "tool/host/launch.h"

extern const tp_port_service tp_resume_service;
