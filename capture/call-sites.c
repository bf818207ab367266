/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "capture/call-sites.h"

#include "base/map.h"

#define PREFETCH_DISTANCE 64
#define MAX_COMPARED_LENGTH 4096
#define MAX_NEW_SYMBOLS (1 << 20) /* a real capture adds a few for each call site */

static TachoSymbol
get_innermost (const TachoDict *dict, TachoId location)
{
  return *tacho_dict_symbol (dict, tacho_dict_location (dict, location)->symbol);
}

/* Fills @chain, innermost first, and returns its length. */
static guint
list_levels (const TachoDict *dict, TachoId location, TachoId *chain)
{
  guint depth = 0;

  for (TachoId id = tacho_dict_location (dict, location)->symbol;
       id != 0 && depth < TACHO_MAX_INLINE_DEPTH; id = tacho_dict_symbol (dict, id)->inlined_into)
    chain[depth++] = id;
  return depth;
}

/* The variant is the one that the decoder gives, so that a copy of the capture reads the same. */
static TachoId
add_location (TachoDict *dict, TachoLocation location, TachoId symbol)
{
  location.symbol = symbol;
  location.variant = tacho_map_key (location.unknown, symbol);
  return tacho_dict_add_location (dict, &location);
}

/* The lines and inlined calls of shared code are those of one of its functions. The callee has a
 * place of declaration only if it is that one. */
static TachoId
rename_target (TachoDict *dict, TachoId target, TachoSymbol callee)
{
  TachoId chain[TACHO_MAX_INLINE_DEPTH] = { 0 }, id;
  guint found = list_levels (dict, target, chain), depth = MAX (found, 1);
  TachoSymbol level = *tacho_dict_symbol (dict, chain[depth - 1]);

  if (callee.declared == 0)
    {
      level = (TachoSymbol){ .callee = get_innermost (dict, target).callee };
      depth = 1;
    }
  level.function = callee.function;
  level.signature = callee.signature;
  level.declared = callee.declared;
  id = tacho_dict_add_symbol (dict, &level);
  while (--depth > 0)
    {
      level = *tacho_dict_symbol (dict, chain[depth - 1]);
      level.inlined_into = id;
      id = tacho_dict_add_symbol (dict, &level);
    }
  return add_location (dict, *tacho_dict_location (dict, target), id);
}

/* Only one of the two may have been named with --signatures. */
static gboolean
is_same_function (const TachoDict *dict, TachoId a, TachoId b)
{
  const char *x = tacho_dict_string (dict, a), *y = tacho_dict_string (dict, b);

  for (guint n = 0; a != b && n < MAX_COMPARED_LENGTH && *x == *y && *x != '\0'; n++, x++)
    y++;
  return a != 0 && (a == b || (*x == '\0' && *y == '(') || (*x == '(' && *y == '\0'));
}

static TachoId
add_jumper (TachoDict *dict, TachoId site, TachoSymbol callee)
{
  TachoLocation location = { .file = tacho_dict_location (dict, site)->file };

  callee.inlined_into = callee.callee = 0;
  return add_location (dict, location, tacho_dict_add_symbol (dict, &callee));
}

/* Returns how many of the @callees lie between the call and *@next, which it may rename. */
static guint
match_target (TachoDict *dict, const TachoSymbol *callees, guint count, TachoId *next)
{
  const TachoLocation *target = tacho_dict_location (dict, *next);
  TachoSymbol real = *tacho_dict_symbol (dict, target->symbol);

  while (real.inlined_into != 0)
    real = *tacho_dict_symbol (dict, real.inlined_into);
  if (target->code != TACHO_CODE_NATIVE || real.function == 0)
    return 0;
  for (guint i = 0; i < count; i++)
    {
      /* The first was surely called. But frame pointers can skip a frame, so no more is sure. */
      if (callees[i].function == 0)
        return MIN (i, 1);
      if (tacho_dict_symbol (dict, callees[i].inlined_into)->function == real.function)
        {
          *next = rename_target (dict, *next, callees[i]);
          return i;
        }
      if (is_same_function (dict, callees[i].function, real.function) &&
          (callees[i].signature == real.signature || callees[i].signature == 0 ||
           real.signature == 0))
        return i;
    }
  return 0;
}

/* Returns what stands for @next, the frame that follows @site. */
static TachoId
complete_call (TachoDict *dict, TachoId site, TachoId next, guint max_jumpers)
{
  TachoSymbol callees[TACHO_MAX_CALLEES];
  TachoId frames = 0;
  guint count = 0;

  for (TachoId id = get_innermost (dict, site).callee; id != 0 && count < TACHO_MAX_CALLEES;
       id = callees[count++].callee)
    callees[count] = *tacho_dict_symbol (dict, id);
  count = match_target (dict, callees, count, &next);
  for (guint i = 0; i < MIN (count, max_jumpers); i++)
    frames = tacho_dict_add_stack (dict, frames, add_jumper (dict, site, callees[i]));
  return frames != 0 ? tacho_dict_add_stack (dict, frames, next) | TACHO_SEVERAL_FRAMES : next;
}

/* By location, whether it knows its callee. */
static guint8 *
find_sites (const TachoDict *dict)
{
  guint32 count = tacho_dict_count (dict, TACHO_TABLE_LOCATIONS);
  guint8 *is_site = g_malloc (count);

  for (TachoId id = 0; id < count; id++)
    is_site[id] = get_innermost (dict, id).callee != 0;
  return is_site;
}

/* It goes from the end, so that a caller still has the location that was stored. */
void
tacho_complete_calls (TachoDict *dict, TachoStack *stacks, guint32 count, guint max_depth)
{
  g_autofree guint8 *is_site = find_sites (dict);
  g_auto (TachoMap) known = { 0 };
  guint32 n_symbols = tacho_dict_count (dict, TACHO_TABLE_SYMBOLS);
  guint max_jumpers = TACHO_MAX_STACK_DEPTH / MAX (max_depth, 1) - 1;

  for (guint32 i = count; i-- > 1;)
    {
      TachoId site = stacks[stacks[i].caller].location, next = stacks[i].location;

      if (i > PREFETCH_DISTANCE)
        __builtin_prefetch (&stacks[stacks[i - PREFETCH_DISTANCE].caller]);
      if (!is_site[site] || next == 0 ||
          tacho_dict_count (dict, TACHO_TABLE_SYMBOLS) - n_symbols > MAX_NEW_SYMBOLS)
        continue;
      stacks[i].location = tacho_map_get (&known, tacho_map_key (site, next));
      if (stacks[i].location == 0)
        {
          stacks[i].location = complete_call (dict, site, next, max_jumpers);
          tacho_map_set (&known, tacho_map_key (site, next), stacks[i].location);
        }
    }
}
