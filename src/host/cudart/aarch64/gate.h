// For traps.c: see gate.c.
#pragma once

#include <stdbool.h>
#include <ucontext.h>

// If the context is in the gate, moves it to the same point in the C library. True if it had yet to make its call.
bool gate_leave(ucontext_t *context);
