/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "push/packer.h"

#include "base/clock.h"
#include "capture/event.h"

#define MAX_ROWS 16000

/* Upper bounds of what each takes in either protocol, apart from its strings. */
#define PROFILE_BYTES 400
#define ROW_BYTES 40
#define FRAME_BYTES 3
#define LOCATION_BYTES 24
#define LINE_BYTES 14
#define FUNCTION_BYTES 28
#define FILE_BYTES 100

/* A byte that is no text becomes four. */
#define ESCAPED_BYTES 4

struct TachoPacker
{
  const TachoPacking *packing;
  TachoDict *dict;
  TachoFrames *frames;

  GArray *profiles; /* of the request; the last is the open one */
  gsize size;       /* of the request, at most */
  guint64 n_samples;

  /* Each profile has tables of its own, or gets them in the receiver. These are in the open one. */
  TachoMap locations;
  TachoMap functions;
  TachoMap files;
};

gboolean
tacho_packing_shrink (TachoPacking *self)
{
  if (self->max_size / 2 < TACHO_LEAST_REQUEST_SIZE)
    return FALSE;
  self->max_size /= 2;
  return TRUE;
}

void
tacho_request_clear (TachoRequest *self)
{
  g_clear_pointer (&self->body, g_bytes_unref);
}

GArray *
tacho_requests_new (void)
{
  GArray *requests = g_array_new (FALSE, FALSE, sizeof (TachoRequest));

  g_array_set_clear_func (requests, (GDestroyNotify) tacho_request_clear);
  return requests;
}

static void
clear_profile (gpointer profile)
{
  g_array_unref (((TachoPushProfile *) profile)->rows);
  g_array_unref (((TachoPushProfile *) profile)->locations);
}

TachoPacker *
tacho_packer_new (const TachoPacking *packing, TachoDict *dict, TachoFrames *frames)
{
  TachoPacker *self = g_new (TachoPacker, 1);

  *self = (TachoPacker){ packing, dict, frames,
                         .profiles = g_array_new (FALSE, FALSE, sizeof (TachoPushProfile)) };
  g_array_set_clear_func (self->profiles, clear_profile);
  return self;
}

static void
forget_tables (TachoPacker *self)
{
  tacho_map_clear (&self->locations);
  tacho_map_clear (&self->functions);
  tacho_map_clear (&self->files);
}

void
tacho_packer_free (TachoPacker *self)
{
  forget_tables (self);
  g_array_unref (self->profiles);
  g_free (self);
}

static TachoPushProfile *
get_open (const TachoPacker *self)
{
  return &g_array_index (self->profiles, TachoPushProfile, self->profiles->len - 1);
}

/* It follows from the content, so a capture that is pushed again has the same ids. */
static void
make_id (TachoPushProfile *profile)
{
  g_autoptr (GChecksum) sum = g_checksum_new (G_CHECKSUM_SHA256);
  guint8 digest[32];
  gsize size = sizeof digest;

  for (char *const *label = profile->labels; *label != NULL; label++)
    g_checksum_update (sum, (const guchar *) *label, (gssize) strlen (*label) + 1);
  g_checksum_update (sum, (const guchar *) (profile->kind != NULL ? profile->kind : ""), -1);
  g_checksum_update (sum, (const guchar *) &profile->time_ns, sizeof profile->time_ns);
  g_checksum_update (sum, (const guchar *) profile->rows->data,
                     (gssize) (profile->rows->len * sizeof (TachoPushRow)));
  g_checksum_get_digest (sum, digest, &size);
  memcpy (profile->id, digest, sizeof profile->id);

  /* It is a UUID of version 8, whose other bits are free. */
  profile->id[6] = (profile->id[6] & 0x0f) | 0x80;
  profile->id[8] = (profile->id[8] & 0x3f) | 0x80;
}

static gsize
measure_text (const char *text)
{
  gsize size = 0;

  for (; *text != '\0' && size < TACHO_MAX_TABLE_STRING; text++)
    size += g_ascii_isprint (*text) ? 1 : ESCAPED_BYTES;
  return size;
}

static gboolean
is_new (TachoMap *seen, guint64 key)
{
  guint32 count = seen->count;

  return tacho_map_number (seen, key) > count;
}

/* What the location adds to the tables of the open profile. */
static gsize
measure_location (TachoPacker *self, TachoId id)
{
  TachoId file = tacho_dict_location (self->dict, id)->file;
  gsize size = LOCATION_BYTES;
  guint32 first;
  guint count;

  if (!is_new (&self->locations, id))
    return 0;
  first = tacho_frames_of_location (self->frames, id, &count);
  for (guint i = 0; i < count; i++)
    {
      const TachoStackFrame *frame = tacho_frames_get (self->frames, first + i);

      size += LINE_BYTES;
      if (is_new (&self->functions, tacho_code_tables_key_function (frame)))
        size += FUNCTION_BYTES + measure_text (frame->source) +
                measure_text (tacho_frames_get_function (self->frames, frame->function)->name);
    }
  if (is_new (&self->files, file))
    size +=
        FILE_BYTES +
        measure_text (tacho_dict_string (self->dict, tacho_dict_file (self->dict, file)->path)) +
        measure_text (tacho_dict_string (self->dict, tacho_dict_file (self->dict, file)->build_id));
  return size;
}

/* Appends the locations of @row from its leaf on, as long as the request stays within @max_size.
 * Returns the stack of the callers that are left. */
static TachoId
add_locations (TachoPacker *self, const TachoRow *row, gsize max_size)
{
  const TachoPacking *packing = self->packing;
  GArray *locations = get_open (self)->locations;
  const guint end = locations->len + packing->max_depth;
  TachoId stack = row->stack, file = 0;

  for (; stack != 0; stack = tacho_dict_stack (self->dict, stack)->caller)
    {
      const TachoStack entry = *tacho_dict_stack (self->dict, stack);
      TachoId own_file = tacho_dict_location (self->dict, entry.location)->file;
      gboolean is_root = entry.caller == 0 && !tacho_end_is_truncated (row->end);

      /* Unless this is the root, the mark needs a place. */
      if (locations->len + !is_root >= end)
        break;
      self->size += FRAME_BYTES + measure_location (self, entry.location) +
                    (own_file != file ? packing->protocol->bytes_per_file : 0);
      if (self->size > max_size)
        break;
      file = own_file;
      g_array_append_val (locations, entry.location);
    }
  return stack;
}

/* Returns FALSE if it does not fit. In a request that is still empty it always does, if need be
 * without some of its callers. */
static gboolean
try_to_add (TachoPacker *self, const TachoRow *row)
{
  const gsize max_size = self->packing->max_size - PROFILE_BYTES;
  TachoPushProfile *profile = get_open (self);
  TachoPushRow added = { profile->locations->len, 0, row->amount };
  TachoId left, mark;

  self->size += ROW_BYTES + self->packing->protocol->bytes_per_file;
  left = add_locations (self, row, max_size);
  if (self->size > max_size && (self->profiles->len > 1 || profile->rows->len > 0))
    return FALSE;

  /* A sample with no stack is dropped by receivers, so it gets the frame "[unknown]". */
  mark = left != 0 || tacho_end_is_truncated (row->end) ? TACHO_TRUNCATED_LOCATION : 0;
  if (mark != 0 || row->stack == 0)
    g_array_append_val (profile->locations, mark);
  added.depth = profile->locations->len - added.first;
  g_array_append_val (profile->rows, added);
  self->n_samples += row->amount.count;
  return TRUE;
}

/* Returns how many rows it has. */
static guint
add_profile (TachoPacker *self, TachoPushProfile profile, const TachoRow *rows, guint count)
{
  guint n_added = 0;

  profile.rows = g_array_new (FALSE, FALSE, sizeof (TachoPushRow));
  profile.locations = g_array_new (FALSE, FALSE, sizeof (TachoId));
  g_array_append_val (self->profiles, profile);
  self->size += PROFILE_BYTES;
  for (char *const *label = profile.labels; *label != NULL; label++)
    self->size += strlen (*label) + FRAME_BYTES * 2;

  while (n_added < count && try_to_add (self, &rows[n_added]))
    n_added++;
  forget_tables (self);
  if (n_added > 0)
    make_id (get_open (self));
  else
    g_array_set_size (self->profiles, self->profiles->len - 1);
  return n_added;
}

guint
tacho_packer_add (TachoPacker *self, TachoPushProfile *model, const TachoRow *rows, guint count)
{
  guint n_added = 0, more = MAX_ROWS;

  for (; n_added < count && more == MAX_ROWS; n_added += more)
    {
      more = add_profile (self, *model, rows + n_added, MIN (count - n_added, MAX_ROWS));

      /* Pyroscope keeps only one of the profiles that a series has in one millisecond. */
      model->time_ns += more > 0 ? TACHO_NS_PER_MS : 0;
    }
  return n_added;
}

TachoRequest
tacho_packer_take_request (TachoPacker *self)
{
  TachoRequest request = { .n_profiles = self->profiles->len, .n_samples = self->n_samples };
  GString *body = g_string_new (NULL);

  self->packing->protocol->encode (body, &g_array_index (self->profiles, TachoPushProfile, 0),
                                   self->profiles->len, self->dict, self->frames);
  request.body = g_string_free_to_bytes (body);
  g_array_set_size (self->profiles, 0);
  self->size = self->n_samples = 0;
  return request;
}
