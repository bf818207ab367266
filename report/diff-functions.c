/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/diff-functions.h"

#include "report/namesakes.h"

#include <stdlib.h>
#include <string.h>

typedef struct
{
  const TachoFunction *function;
  const char *path; /* on the later side */
  TachoPlace place;
  guint side;
  const char **name; /* where the result goes */
} Item;

static gboolean
is_address (const TachoFunction *function)
{
  return (function->marks & TACHO_MARK_UNKNOWN) && strstr (function->name, "+0x") != NULL;
}

/* A group is the functions of one plain name in a file, or all its unnamed code. */
static int
compare_groups (const Item *a, const Item *b)
{
  int order = strcmp (a->path, b->path);

  if (order == 0)
    order = is_address (a->function) - is_address (b->function);
  if (order == 0 && !is_address (a->function))
    order = strcmp (a->function->plain_name, b->function->plain_name);
  return order;
}

/* A family is those of a group that only their lines tell apart. */
static int
compare_families (const Item *a, const Item *b)
{
  gssize length = a->place.line - a->place.file;
  int order = strcmp (a->function->signature, b->function->signature);

  if (order == 0)
    order = (int) (length - (b->place.line - b->place.file));
  return order != 0 ? order : memcmp (a->place.file, b->place.file, (gsize) length);
}

static int
compare_items (const void *left, const void *right)
{
  const Item *a = left, *b = right;
  int order = compare_groups (a, b);

  if (order == 0)
    order = compare_families (a, b);
  if (order == 0)
    order = (int) a->side - (int) b->side;
  if (order == 0)
    order = strverscmp (a->place.line, b->place.line);
  return order != 0 ? order : strcmp (a->place.whole, b->place.whole);
}

/* An address in one build says nothing about another, so there all unnamed code is one row. */
static void
pair_addresses (Item *items, gsize count, GStringChunk *texts)
{
  const char *build_id = items[0].function->build_id;
  g_autofree char *name = NULL;
  gboolean is_one_build = *build_id != '\0';
  guint sides = 0;

  for (gsize i = 0; i < count; i++)
    {
      is_one_build &= g_str_equal (items[i].function->build_id, build_id);
      sides |= 1U << items[i].side;
    }
  if (is_one_build || sides != 3 || *items[0].path == '\0')
    return;
  name = g_strconcat ("[unnamed in ", items[count - 1].function->library, "]", NULL);
  for (gsize i = 0; i < count; i++)
    *items[i].name = g_string_chunk_insert_const (texts, name);
}

/* A label that holds whatever else the group has. */
static const char *
spell_out (const Item *item, GStringChunk *texts)
{
  const TachoFunction *function = item->function;
  g_autofree char *name = NULL;

  if (function->name != function->plain_name)
    return function->name;
  if (*function->signature != '\0' || *item->place.file == '\0')
    name = g_strconcat (function->name, function->signature, NULL);
  else
    name = g_strdup_printf ("%s (%s)", function->name, item->place.file);
  return g_string_chunk_insert_const (texts, name);
}

/* Lines move between builds, but their order seldom changes. */
static void
pair_family (Item *items, gsize count, GStringChunk *texts)
{
  gsize n_before = 0, later;

  for (gsize i = 0; i < count; i++)
    {
      *items[i].name = spell_out (&items[i], texts);
      n_before += items[i].side == 0;
    }
  later = n_before;
  for (gsize i = 0; i < n_before; i++)
    if (2 * n_before == count)
      *items[i].name = *items[n_before + i].name;
    else
      {
        while (later < count && strverscmp (items[later].place.line, items[i].place.line) < 0)
          later++;
        if (later < count && g_str_equal (items[later].place.whole, items[i].place.whole))
          *items[i].name = *items[later].name;
      }
}

/* Each side may have sampled only one of them, and so have given it no label. */
static gboolean
are_namesakes (const TachoFunction *a, const TachoFunction *b)
{
  TachoPlace x = tacho_place_parse (a->declared), y = tacho_place_parse (b->declared);

  if (*a->build_id == '\0' || !g_str_equal (a->build_id, b->build_id))
    return FALSE;
  if (*a->signature != '\0' && *b->signature != '\0' && !g_str_equal (a->signature, b->signature))
    return TRUE;

  /* With DWARF and without, one function has places of different forms. */
  return *x.file != '\0' && *y.file != '\0' && (*x.line == '\0') == (*y.line == '\0') &&
         !g_str_equal (x.whole, y.whole);
}

static void
pair_namesakes (Item *items, gsize count, GStringChunk *texts)
{
  gboolean has_label = FALSE, has_mute[2] = { FALSE, FALSE }, has_own[2] = { FALSE, FALSE };

  for (gsize i = 0; i < count; i++)
    {
      const TachoFunction *function = items[i].function;
      gboolean is_mute = *function->signature == '\0' && *function->declared == '\0';

      has_label |=
          function->name != function->plain_name || are_namesakes (items[0].function, function);
      (is_mute ? has_mute : has_own)[items[i].side] = TRUE;
    }

  /* Folded text, or an older capture, has them all in one row. */
  if ((has_mute[0] && !has_own[0]) || (has_mute[1] && !has_own[1]))
    for (gsize i = 0; i < count; i++)
      *items[i].name = items[i].function->plain_name;
  else if (has_label)
    for (gsize first = 0, end; first < count; first = end)
      {
        for (end = first + 1; end < count && compare_families (&items[first], &items[end]) == 0;)
          end++;
        pair_family (&items[first], end - first, texts);
      }
}

TachoDiffNames
tacho_pair_functions (const TachoTree *before, const TachoTree *after, GHashTable *moves,
                      GStringChunk *texts)
{
  const TachoTree *trees[] = { before, after };
  g_autofree Item *items = g_new (Item, (gsize) before->n_costs + after->n_costs + 1);
  TachoDiffNames result;
  gsize count = 0;

  for (guint side = 0; side < 2; side++)
    {
      result.names[side] = g_new0 (const char *, trees[side]->n_costs);
      for (guint32 id = 1; id < trees[side]->n_costs; id++)
        {
          const TachoFunction *function =
              tacho_frames_get_function (trees[side]->profile->frames, id);
          const char *path = moves != NULL ? g_hash_table_lookup (moves, function->path) : "";

          result.names[side][id] = function->name;
          items[count++] =
              (Item){ function, path != NULL ? path : function->path,
                      tacho_place_parse (function->declared), side, &result.names[side][id] };
        }
    }
  qsort (items, count, sizeof *items, compare_items);
  for (gsize first = 0, end; first < count; first = end)
    {
      for (end = first + 1; end < count && compare_groups (&items[first], &items[end]) == 0;)
        end++;
      (is_address (items[first].function) ? pair_addresses : pair_namesakes) (&items[first],
                                                                              end - first, texts);
    }
  return result;
}

void
tacho_diff_names_clear (TachoDiffNames *self)
{
  g_free (self->names[0]);
  g_free (self->names[1]);
}
