/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/commands.h"

/* A process has an allowance too, so that one title with a counter does not use up its user's. Its
 * first line does not count there. */
#define MAX_DEBT_BYTES (8 * 1024)
#define BYTES_PER_SAMPLE 4

#define MAX_KNOWN_BYTES (1024 * 1024)
#define KNOWN_OVERHEAD_BYTES 96

struct TachoCommands
{
  TachoContext *context;

  /* Good for one dictionary. */
  guint32 dict_serial;
  GHashTable *known; /* from the GBytes of arguments to the id of their line */
  gsize known_bytes;
};

TachoCommands *
tacho_commands_new (TachoContext *context)
{
  TachoCommands *self = g_new0 (TachoCommands, 1);

  self->context = context;
  self->known =
      g_hash_table_new_full (g_bytes_hash, g_bytes_equal, (GDestroyNotify) g_bytes_unref, NULL);
  return self;
}

void
tacho_commands_free (TachoCommands *self)
{
  g_hash_table_unref (self->known);
  g_free (self);
}

/* The padding after a title is not stored. */
static gsize
find_price (TachoArguments arguments)
{
  gsize size = arguments.size;

  while (size > 0 && (arguments.bytes[size - 1] == '\0' || arguments.bytes[size - 1] == ' '))
    size--;
  return size + TACHO_ENTRY_BYTES;
}

static gboolean
pay (TachoCommands *self, TachoProcess *process, gsize price_bytes)
{
  gsize own_bytes = process->command.last != NULL ? price_bytes : 0;

  if (process->command.debt_bytes + own_bytes > MAX_DEBT_BYTES ||
      !tacho_allowances_have_room (&self->context->allowances, process->status.uid))
    return FALSE;
  process->command.debt_bytes += own_bytes;
  tacho_allowances_spend (&self->context->allowances, process->status.uid, price_bytes);
  return TRUE;
}

/* Returns FALSE if an allowance does not allow it. */
static gboolean
find_line (TachoCommands *self, TachoProcess *process, TachoArguments arguments, GBytes *key,
           TachoId *id)
{
  g_autofree char *line = NULL;
  gpointer known;

  if (self->dict_serial != self->context->dict_serial || self->known_bytes > MAX_KNOWN_BYTES)
    {
      g_hash_table_remove_all (self->known);
      self->dict_serial = self->context->dict_serial;
      self->known_bytes = 0;
    }
  if (g_hash_table_lookup_extended (self->known, key, NULL, &known))
    {
      *id = GPOINTER_TO_UINT (known);
      return TRUE;
    }
  if (!pay (self, process, find_price (arguments)))
    return FALSE;
  line = tacho_arguments_dup_line (arguments);
  *id = tacho_dict_add_string (self->context->dict, line);
  g_hash_table_insert (self->known, g_bytes_ref (key), GUINT_TO_POINTER (*id));
  self->known_bytes += arguments.size + KNOWN_OVERHEAD_BYTES;
  return TRUE;
}

static gboolean
is_last (const TachoProcess *process, TachoArguments arguments)
{
  GBytes *last = process->command.last;

  return last != NULL && g_bytes_get_size (last) == arguments.size &&
         memcmp (g_bytes_get_data (last, NULL), arguments.bytes, arguments.size) == 0;
}

static TachoId
add_line (TachoCommands *self, TachoProcess *process, TachoArguments arguments)
{
  gboolean is_same = is_last (process, arguments);
  g_autoptr (GBytes) key = NULL;
  g_autofree char *excuse = NULL;

  if (is_same && process->command.dict_serial == self->context->dict_serial)
    return process->command.line;
  key = g_bytes_new (arguments.bytes, arguments.size);
  if (!is_same)
    process->command.is_original =
        process->command.last == NULL && tacho_arguments_are_original (arguments, process->name);
  if (find_line (self, process, arguments, key, &process->command.line))
    {
      g_clear_pointer (&process->command.last, g_bytes_unref);
      process->command.last = g_steal_pointer (&key);
      process->command.dict_serial = self->context->dict_serial;
      return process->command.line;
    }
  excuse = g_strdup_printf ("[%s: too many command lines]", process->name);
  return tacho_dict_add_string (self->context->dict, excuse);
}

/* A process that is ending has no arguments any more, and for a compiler that takes a few percent
 * of its time. That stays with the command which it was started with, unless it has set a title. */
static TachoId
find_line_at_exit (const TachoCommands *self, const TachoProcess *process,
                   const TachoSampleRecord *sample)
{
  return process->command.is_original &&
                 process->command.dict_serial == self->context->dict_serial &&
                 !process->arguments.has_title && sample->n_kernel_chain > 0 &&
                 (sample->user.n_copies == 0 || sample->user.copies[0].size == 0)
             ? process->command.line
             : 0;
}

TachoId
tacho_commands_add (TachoCommands *self, TachoId id, TachoProcess *process,
                    const TachoSampleRecord *sample, TachoArguments arguments)
{
  TachoTask task = *tacho_dict_task (self->context->dict, id);

  tacho_allowances_add_sample (&self->context->allowances, process->status.uid);
  process->command.debt_bytes -= MIN (process->command.debt_bytes, BYTES_PER_SAMPLE);
  task.command = arguments.size > 0 ? add_line (self, process, arguments)
                                    : find_line_at_exit (self, process, sample);
  return task.command != 0 ? tacho_dict_add_task (self->context->dict, &task) : id;
}
