/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells apart the functions of one file that have the same name: overloads, static functions and
 * closures. A name gets an addition only if another function of its build has samples too. */
#pragma once

#include "capture/dict.h"

typedef struct TachoNamesakes TachoNamesakes;

/* @dict is borrowed. */
TachoNamesakes *tacho_namesakes_new (TachoDict *dict);
void tacho_namesakes_free (TachoNamesakes *self);

/* The string to show for @symbol in @file: "encode", "encode(int)" or "helper (util.c:12)". It
 * takes account of all locations that the dictionary has by now. */
TachoId tacho_namesakes_get_label (TachoNamesakes *self, TachoId file, const TachoSymbol *symbol);

/* The parts of where a function is declared. Each runs to the end of the whole. */
typedef struct
{
  const char *whole;
  const char *file; /* without its folder */
  const char *line; /* ":12", or "" */
} TachoPlace;

TachoPlace tacho_place_parse (const char *declared);
