/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/folded-fractions.h"

#include "base/error.h"
#include "base/io.h"
#include "capture/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

/* Digits of the total past these would only make weights overflow sooner. */
#define MAX_DIGITS 12
#define MAX_DECIMALS 300

/* Folded stacks have no CPU, so that field marks a weight which holds the bits of a double. */
#define HOLDS_DOUBLE 1

static gboolean
is_whole (double value)
{
  return fabs (value - round (value)) <= value * 1e-14;
}

void
tacho_fractions_put (TachoFractions *self, double value, TachoEvent *event)
{
  while (self->decimals < MAX_DECIMALS && !is_whole (value * pow (10, self->decimals)) &&
         value * pow (10, self->decimals) < pow (10, MAX_DIGITS))
    self->decimals++;
  self->any = TRUE;
  self->total += value;
  event->cpu = HOLDS_DOUBLE;
  event->sample.count = (guint64) fmax (1, round (value));
  memcpy (&event->sample.weight, &value, sizeof value);
}

gboolean
tacho_fractions_settle (const TachoFractions *self, int fd, GError **error)
{
  g_autoptr (TachoDict) dict = NULL;
  g_autoptr (TachoReader) reader = NULL;
  g_autoptr (TachoWriter) writer = NULL;
  g_autofree char *text = NULL;
  tacho_autofd int second = -1;
  const TachoEvent *stored;
  double decimals;

  if (!self->any)
    return TRUE;
  dict = tacho_dict_new ();
  if ((reader = tacho_reader_new (fd, "a temporary file", dict, error)) == NULL ||
      (second = tacho_open_scratch (error)) < 0 ||
      (writer = tacho_writer_new (second, dict, error)) == NULL)
    return FALSE;
  decimals = fmax (0, fmin (self->decimals, MAX_DIGITS - ceil (log10 (self->total))));
  while ((stored = tacho_reader_next (reader)) != NULL)
    {
      TachoEvent event = *stored;
      double value = (double) event.sample.weight;

      if (event.cpu == HOLDS_DOUBLE)
        memcpy (&value, &event.sample.weight, sizeof value);
      event.cpu = 0;
      event.sample.weight = (guint64) round (value * pow (10, decimals));
      tacho_writer_add (writer, &event);
    }
  tacho_writer_copy_meta (writer, reader);
  text = g_strdup_printf ("%.0f", decimals);
  tacho_writer_set_meta (writer, "decimals", text);
  return tacho_writer_finish (writer, error) &&
         (dup3 (second, fd, O_CLOEXEC) >= 0 ||
          tacho_fail_errno (error, errno, "cannot replace a temporary file"));
}
