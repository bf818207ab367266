/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Prints the members of one row of a table. */
#pragma once

#include <stddef.h>
#include <stdio.h>

#define NUMBER(name, value) printf ("      ." #name " = %lu,\n", (unsigned long) (value))
#define OFFSET(name, type, member) NUMBER (name, offsetof (type, member))
#define END_OF(type, member) (offsetof (type, member) + sizeof (((type *) NULL)->member))
