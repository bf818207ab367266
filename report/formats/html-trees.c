/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/formats/html-trees.h"

#include "base/put.h"
#include "report/formats/html-json.h"
#include "report/formats/html-source.h"
#include "report/output/string-table.h"
#include "report/own-calls.h"

typedef struct
{
  const TachoHtmlStacks *stacks;
  TachoFlame *flame;
  TachoJson *json;
  GString *out;
  TachoHtmlSource *source; /* or NULL */
  GArray *used;            /* the flame's functions, by their numbers in the page */
  GArray *numbers;         /* the reverse; 0 for one that is not used */
} Packer;

typedef struct
{
  TachoFlameNode *nodes;
  guint32 n_nodes;
  guint32 *leaves; /* by stack */
} Tree;

TachoHtmlStacks *
tacho_html_stacks_new (const TachoHtmlFit *fit)
{
  TachoHtmlStacks *self = g_new (TachoHtmlStacks, 1);
  guint32 count = 0;

  *self = (TachoHtmlStacks){ fit, 0, g_new0 (guint32, fit->n_nodes), g_new (guint32, fit->n_nodes),
                             g_new (TachoId, fit->n_nodes) };
  for (guint i = 0; i < fit->rows->len; i++)
    {
      const TachoFlameRow *row = &g_array_index (fit->rows, TachoFlameRow, i);
      guint32 number = fit->numbers[row->node];

      self->numbers[number] = TRUE;
      self->nodes[number] = row->node;
      self->stacks[number] = row->stack;
    }
  for (guint32 number = 0; number < fit->n_nodes; number++)
    if (self->numbers[number])
      {
        self->nodes[count] = self->nodes[number];
        self->stacks[count] = self->stacks[number];
        self->numbers[number] = ++count;
      }
  self->count = count;
  return self;
}

void
tacho_html_stacks_free (TachoHtmlStacks *self)
{
  g_free (self->numbers);
  g_free (self->nodes);
  g_free (self->stacks);
  g_free (self);
}

static void
clear_tree (Tree *tree)
{
  g_free (tree->nodes);
  g_free (tree->leaves);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Tree, clear_tree)

/* The flame's own tree, without the nodes that thinning has left empty. */
static Tree
prune_tree (const TachoHtmlStacks *stacks)
{
  const TachoHtmlFit *fit = stacks->fit;
  Tree tree = { g_new0 (TachoFlameNode, fit->n_nodes), fit->n_nodes,
                g_new (guint32, stacks->count) };

  for (guint32 id = 1; id < fit->flame->n_nodes; id++)
    if (fit->numbers[id] != 0)
      {
        TachoFlameNode node = fit->flame->nodes[id];

        node.parent = fit->numbers[node.parent];
        tree.nodes[fit->numbers[id]] = node;
      }
  for (guint32 i = 0; i < stacks->count; i++)
    tree.leaves[i] = fit->numbers[stacks->nodes[i]];
  return tree;
}

/* A tree of the @shown stacks, of functions or else of lines. @own has them in preorder, so those
 * of one process lie together. */
static Tree
build_tree (Packer *self, const Tree *own, const TachoId *shown, gboolean of_lines)
{
  const TachoProfile *profile = self->flame->profile;
  const guint32 count = self->stacks->count;
  TachoFlameTree *builder = of_lines
                                ? tacho_flame_tree_new (profile->dict, profile->frames,
                                                        tacho_html_source_label, self->source)
                                : tacho_flame_tree_new (profile->dict, profile->frames,
                                                        tacho_flame_label_function, self->flame);
  g_autofree guint32 *places = NULL;
  Tree tree = { .leaves = g_new (guint32, count) };
  guint32 root = 0, entered = 0;

  for (guint32 i = 0, node = 0; i < count; i++)
    {
      gboolean truncated = own->nodes[own->leaves[i]].truncated;

      for (; node <= own->leaves[i]; node++)
        root = own->nodes[node].parent == 0 ? node : root;
      /* Lines need no roots, and so all their stacks share one. */
      if (of_lines ? i == 0 : entered != 2 * root + truncated)
        tacho_flame_tree_enter (builder, of_lines ? 0 : own->nodes[root].function,
                                truncated && !of_lines);
      entered = 2 * root + truncated;
      tree.leaves[i] = tacho_flame_tree_add (builder, shown[i]);
    }
  tree.nodes = tacho_flame_tree_finish (builder, &tree.n_nodes, &places);
  for (guint32 i = 0; i < count; i++)
    tree.leaves[i] = places[tree.leaves[i]];
  if (!of_lines)
    tacho_flame_meet_tree (self->flame, tree.nodes, tree.n_nodes);
  return tree;
}

static guint32
number_function (Packer *self, guint32 function)
{
  guint32 *number;

  if (function >= self->numbers->len)
    g_array_set_size (self->numbers, self->flame->functions->len);
  number = &g_array_index (self->numbers, guint32, function);
  if (*number == 0)
    {
      *number = self->used->len;
      g_array_append_val (self->used, function);
    }
  return *number;
}

static void
put_tree (Packer *self, const char *key, const Tree *tree, gboolean of_lines)
{
  tacho_html_add_pair (self->json, key, (double) self->out->len, tree->n_nodes);
  for (guint32 id = 1; id < tree->n_nodes; id++)
    {
      const TachoFlameNode *node = &tree->nodes[id];
      guint32 label = of_lines ? node->function : number_function (self, node->function);
      guint32 climb = 0;

      for (guint32 above = id - 1; above != node->parent; above = tree->nodes[above].parent)
        climb++;
      tacho_put_varint (self->out, (guint64) label << 2 | node->inlined << 1 | (climb > 0));
      if (climb > 0)
        tacho_put_varint (self->out, climb);
    }
  for (guint32 i = 0; i < self->stacks->count; i++)
    tacho_put_zigzag (self->out, (gint64) tree->leaves[i] - (i > 0 ? tree->leaves[i - 1] : 0));
}

/* For each stack of a wait, the function that a report says waited. */
static void
put_waiters (Packer *self, const TachoId *shown)
{
  const TachoProfile *profile = self->flame->profile;
  g_autoptr (TachoOwnCalls) own_calls = tacho_own_calls_new (profile->dict, profile->frames);

  for (guint32 i = 0; i < self->stacks->count; i++)
    tacho_put_varint (self->out, tacho_profile_get_state (profile, shown[i]) == TACHO_STATE_RUNNING
                                     ? 0
                                     : number_function (self, self->flame->n_processes +
                                                                  tacho_own_calls_find (
                                                                      own_calls, shown[i], NULL)));
}

static void
add_choice (Packer *self, const char *name, const Tree *own, const TachoId *shown)
{
  gboolean is_own = self->source == NULL && shown == self->stacks->stacks;
  g_auto (Tree) functions = is_own ? (Tree){ 0 } : build_tree (self, own, shown, FALSE);

  tacho_json_open (self->json, name, '{');
  put_tree (self, "functions", is_own ? own : &functions, FALSE);
  if (self->flame->diff == NULL && self->stacks->fit->waits->has_waits)
    put_waiters (self, shown);
  if (self->source != NULL)
    {
      g_auto (Tree) lines = build_tree (self, own, shown, TRUE);

      put_tree (self, "lines", &lines, TRUE);
    }
  tacho_json_close (self->json, '}');
}

/* Returns NULL if the choice changes none of them. */
static TachoId *
show_stacks (const Packer *self, TachoFrameChoice choice)
{
  const TachoProfile *profile = self->flame->profile;
  TachoShownStacks *shower = tacho_shown_stacks_new (profile->dict, choice);
  g_autofree TachoId *shown = g_new (TachoId, self->stacks->count);
  gboolean differs = FALSE;

  for (guint32 i = 0; i < self->stacks->count; i++)
    {
      shown[i] = tacho_profile_show_stack (profile, shower, self->stacks->stacks[i]);
      differs |= shown[i] != self->stacks->stacks[i];
    }
  tacho_shown_stacks_free (shower);
  return differs ? g_steal_pointer (&shown) : NULL;
}

static void
add_choices (Packer *self)
{
  static const char *const names[] = { "auto", "all", "language" };
  const TachoFrameChoice asked = tacho_filter_get_spec (self->flame->profile->filter)->frames;
  const gboolean is_open = self->flame->diff == NULL && asked != TACHO_FRAMES_LANGUAGE;
  g_auto (Tree) own = prune_tree (self->stacks);
  g_autofree TachoId *fewer = is_open ? show_stacks (self, TACHO_FRAMES_AUTO) : NULL;
  g_autofree TachoId *fewest = is_open ? show_stacks (self, TACHO_FRAMES_LANGUAGE) : NULL;
  const TachoId *all = self->stacks->stacks;
  const TachoId *shown[] = { fewer != NULL ? fewer : all, all, fewest != NULL ? fewest : all };

  tacho_json_string (self->json, "frames", names[asked]);
  tacho_json_open (self->json, "trees", '{');
  for (TachoFrameChoice choice = 0; choice < G_N_ELEMENTS (names); choice++)
    if (choice == asked || shown[choice] != shown[asked])
      add_choice (self, names[choice], &own, shown[choice]);
  tacho_json_close (self->json, '}');
}

static const TachoFlameFunction *
get_used (const Packer *self, guint number)
{
  return &g_array_index (self->flame->functions, TachoFlameFunction,
                         g_array_index (self->used, guint32, number));
}

static void
add_functions (const Packer *self)
{
  g_autoptr (TachoStringTable) paths = tacho_string_table_new ();
  TachoJson *json = self->json;

  tacho_json_open (json, "functions", '{');
  tacho_json_open (json, "kinds", '[');
  for (guint i = 0; i < self->used->len; i++)
    tacho_json_uint (json, NULL, get_used (self, i)->kind);
  tacho_json_close (json, ']');
  tacho_json_open (json, "files", '[');
  for (guint i = 0; i < self->used->len; i++)
    tacho_json_uint (json, NULL, tacho_string_table_add (paths, get_used (self, i)->path));
  tacho_json_close (json, ']');
  tacho_json_open (json, "sources", '[');
  for (guint i = 0; i < self->used->len; i++)
    tacho_json_uint (json, NULL, tacho_string_table_add (paths, get_used (self, i)->source));
  tacho_json_close (json, ']');
  if (self->stacks->fit->waits->has_waits)
    {
      tacho_json_open (json, "states", '[');
      for (guint i = 0; i < self->used->len; i++)
        tacho_json_uint (json, NULL, tacho_html_find_state (get_used (self, i)));
      tacho_json_close (json, ']');
    }
  tacho_json_open (json, "names", '[');
  for (guint i = 0; i < self->used->len; i++)
    tacho_html_add_text (json, NULL, get_used (self, i)->name);
  tacho_json_close (json, ']');
  tacho_json_close (json, '}');
  tacho_html_add_texts (json, "paths", paths->texts);
}

GArray *
tacho_html_add_trees (const TachoHtmlStacks *stacks, const TachoPageOptions *options,
                      TachoJson *json, GString *out)
{
  TachoFlame *flame = stacks->fit->flame;
  g_autoptr (GArray) used = g_array_set_size (g_array_new (FALSE, TRUE, sizeof (guint32)), 1);
  g_autoptr (GArray) numbers = g_array_new (FALSE, TRUE, sizeof (guint32));
  g_autoptr (TachoHtmlSource) source =
      options->has_source ? tacho_html_source_new (flame, options->source_dirs) : NULL;
  Packer self = { stacks, flame, json, out, source, used, numbers };

  tacho_json_uint (json, "stacks", stacks->count);
  add_choices (&self);
  add_functions (&self);
  if (source != NULL)
    tacho_html_source_add (source, json,
                           (const void *) g_array_set_size (numbers, flame->functions->len)->data);
  return g_steal_pointer (&used);
}
