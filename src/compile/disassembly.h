// A module's machine code, as NVIDIA's nvdisasm reads it.
#pragma once

#include "base/module_image.h"

// Appends a listing with a line for each of these, from the disk cache where it can:
//     F NAME                   a section, which holds a kernel or a function
//     L NAME                   a label
//     I PTX_LINE CONTROL TEXT  an instruction; CONTROL is its bits from 105 up, in hexadecimal
// The image has PTX, which is assembled again if its cubin is missing or does not say where instructions came from.
bool compile_disassemble(const ModuleImage *image, Text *listing, Error *error);

// Appends that listing for what nvdisasm printed.
void disassembly_condense(const char *output, Text *listing);
