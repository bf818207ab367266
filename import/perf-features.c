/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/perf-features.h"

#include "base/error.h"
#include "base/secrets.h"
#include "import/perf-format.h"

#define MAX_TEXT_LENGTH 4096    /* of a host name or a command line; the rest is cut */
#define TABLE_ENTRY_OVERHEAD 96 /* roughly */
#define BUILD_ID_FIELD_SIZE 24
#define MISC_BUILD_ID_SIZE (1 << 15)
#define UPDATE_NAME 2

gboolean
tacho_perf_feature_is_used (guint64 feature)
{
  switch (feature)
    {
    case TACHO_PERF_FEATURE_BUILD_IDS:
    case TACHO_PERF_FEATURE_HOST:
    case TACHO_PERF_FEATURE_KERNEL:
    case TACHO_PERF_FEATURE_MACHINE:
    case TACHO_PERF_FEATURE_CPUS:
    case TACHO_PERF_FEATURE_COMMAND:
    case TACHO_PERF_FEATURE_EVENTS:
    case TACHO_PERF_FEATURE_CLOCK:
      return TRUE;
    default:
      return FALSE;
    }
}

/* The next @size bytes, or none. */
static TachoCursor
take_part (TachoCursor *in, guint64 size)
{
  const void *bytes = tacho_cursor_take (in, size);

  return tacho_cursor (bytes, bytes != NULL ? size : 0);
}

/* A length, then that many bytes: the text and its padding. */
static const char *
take_text (const TachoPerfHeader *header, TachoCursor *in)
{
  TachoCursor text = take_part (in, tacho_perf_u32 (in, header->swapped));

  return tacho_cursor_string (&text);
}

/* The first value counts: by the time of a second, others may have borrowed it. */
static void
set_text (char **field, const char *text)
{
  if (*field == NULL && *text != '\0')
    *field = g_strndup (text, MIN (strlen (text), MAX_TEXT_LENGTH));
}

static gboolean
make_room (TachoPerfHeader *header, const char *text, GError **error)
{
  header->tables_size += strlen (text) + TABLE_ENTRY_OVERHEAD;
  if (header->tables_size > TACHO_PERF_MAX_TABLES)
    return tacho_fail (error, TACHO_ERROR_LIMIT,
                       "its lists of files and cgroups pass the limit of %d bytes",
                       TACHO_PERF_MAX_TABLES);
  return TRUE;
}

/* Before 5.10, perf did not state the size, and padded the shorter kinds with zeroes. */
static guint8
unpadded_size (const guint8 *bytes)
{
  static const guint8 zeroes[TACHO_MAX_BUILD_ID_SIZE];
  static const guint8 sizes[] = { 0, 8, 16 };

  for (guint i = 0; i < G_N_ELEMENTS (sizes); i++)
    if (memcmp (bytes + sizes[i], zeroes, sizeof zeroes - sizes[i]) == 0)
      return sizes[i];
  return sizeof zeroes;
}

static gboolean
read_build_id (TachoPerfHeader *header, guint16 misc, TachoCursor in, GError **error)
{
  guint16 mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
  guint8 field[BUILD_ID_FIELD_SIZE];
  TachoBuildId id;
  const char *path;

  tacho_cursor_u32 (&in); /* the machine */
  tacho_cursor_read (&in, field, sizeof field);
  path = tacho_cursor_string (&in);
  memcpy (id.bytes, field, sizeof id.bytes);
  id.size = misc & MISC_BUILD_ID_SIZE ? MIN (field[sizeof id.bytes], sizeof id.bytes)
                                      : unpadded_size (field);
  if (in.failed || id.size == 0 || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
      mode == PERF_RECORD_MISC_GUEST_USER)
    return TRUE;
  /* The kernel goes by the path of its vmlinux when perf found one. */
  if (mode == PERF_RECORD_MISC_KERNEL && path[0] == '/' && strstr (path, ".ko") == NULL)
    path = "[kernel.kallsyms]";
  if (!g_hash_table_contains (header->build_ids, path) && !make_room (header, path, error))
    return FALSE;
  g_hash_table_insert (header->build_ids, g_strdup (path), g_memdup2 (&id, sizeof id));
  return TRUE;
}

static gboolean
read_build_ids (TachoPerfHeader *header, TachoCursor *in, GError **error)
{
  while (tacho_cursor_left (in) > 0)
    {
      guint16 misc;
      guint64 size;

      tacho_cursor_u32 (in);
      misc = tacho_perf_u16 (in, header->swapped);
      size = tacho_perf_u16 (in, header->swapped);
      if (!read_build_id (header, misc, take_part (in, size - TACHO_PERF_RECORD_HEADER_SIZE),
                          error))
        return FALSE;
    }
  return TRUE;
}

static void
read_command (TachoPerfHeader *header, TachoCursor *in)
{
  g_autoptr (GPtrArray) argv = g_ptr_array_new ();
  g_autofree char *line = NULL;

  for (guint32 left = tacho_perf_u32 (in, header->swapped); left > 0 && !in->failed; left--)
    g_ptr_array_add (argv, (gpointer) take_text (header, in));
  g_ptr_array_add (argv, NULL);
  line = tacho_mask_command ((const char *const *) argv->pdata);
  set_text (&header->command, line);
}

static void
read_event_names (TachoPerfHeader *header, TachoCursor *in)
{
  guint32 count = tacho_perf_u32 (in, header->swapped);
  guint32 attr_size = tacho_perf_u32 (in, header->swapped);

  for (guint32 i = 0; i < count && !in->failed; i++)
    {
      TachoPerfEvent *event;
      const char *name;
      TachoCursor ids;
      guint64 n_ids;

      tacho_cursor_take (in, attr_size);
      n_ids = tacho_perf_u32 (in, header->swapped);
      name = take_text (header, in);
      ids = take_part (in, n_ids * sizeof (guint64));
      event = tacho_perf_events_find_id (&header->events, tacho_perf_u64 (&ids, header->swapped));
      tacho_perf_event_set_name (event != NULL ? event : tacho_perf_events_get (&header->events, i),
                                 name);
    }
}

/* One moment on two clocks, which `perf record -k` notes. */
static void
read_clock (TachoPerfHeader *header, TachoCursor *in)
{
  guint32 version = tacho_perf_u32 (in, header->swapped);
  guint64 wall_ns, clock_ns;

  tacho_cursor_u32 (in); /* which clock */
  wall_ns = tacho_perf_u64 (in, header->swapped);
  clock_ns = tacho_perf_u64 (in, header->swapped);
  header->has_clock = version == 1 && !in->failed && wall_ns <= TACHO_PERF_MAX_TIME_NS &&
                      clock_ns <= TACHO_PERF_MAX_TIME_NS;
  header->wall_offset_ns = header->has_clock ? (gint64) wall_ns - (gint64) clock_ns : 0;
}

gboolean
tacho_perf_read_feature (TachoPerfHeader *header, guint64 feature, TachoCursor in, GError **error)
{
  if (feature == TACHO_PERF_FEATURE_BUILD_IDS && !read_build_ids (header, &in, error))
    return FALSE;
  if (feature == TACHO_PERF_FEATURE_HOST)
    set_text (&header->host, take_text (header, &in));
  else if (feature == TACHO_PERF_FEATURE_KERNEL)
    set_text (&header->kernel, take_text (header, &in));
  else if (feature == TACHO_PERF_FEATURE_MACHINE)
    set_text (&header->machine, take_text (header, &in));
  else if (feature == TACHO_PERF_FEATURE_CPUS)
    header->n_cpus = tacho_perf_u32 (&in, header->swapped);
  else if (feature == TACHO_PERF_FEATURE_COMMAND)
    read_command (header, &in);
  else if (feature == TACHO_PERF_FEATURE_EVENTS)
    read_event_names (header, &in);
  else if (feature == TACHO_PERF_FEATURE_CLOCK)
    read_clock (header, &in);
  header->lost_features |= in.failed;
  return TRUE;
}

static gboolean
read_attr (TachoPerfHeader *header, TachoCursor in, GError **error)
{
  TachoCursor start = in;
  TachoCursor attr;
  guint32 size;

  tacho_cursor_u32 (&start); /* the event's type */
  size = tacho_perf_u32 (&start, header->swapped);
  attr = take_part (&in, MAX (size, PERF_ATTR_SIZE_VER0));
  return in.failed || tacho_perf_events_add (&header->events, attr, in, error);
}

static gboolean
read_cgroup (TachoPerfHeader *header, TachoCursor in, GError **error)
{
  guint64 id = tacho_perf_u64 (&in, header->swapped);
  const char *path = tacho_cursor_string (&in);

  if (in.failed || g_hash_table_contains (header->cgroups, &id))
    return TRUE;
  if (!make_room (header, path, error))
    return FALSE;
  g_hash_table_insert (header->cgroups, g_memdup2 (&id, sizeof id), g_strdup (path));
  return TRUE;
}

gboolean
tacho_perf_read_description (TachoPerfHeader *header, const TachoRingRecord *raw, GError **error)
{
  TachoCursor in = tacho_cursor (raw->data, raw->size);
  guint64 number;

  switch (raw->type)
    {
    case PERF_RECORD_CGROUP:
      return read_cgroup (header, in, error);
    case TACHO_PERF_ATTR:
      return !header->pipe_mode || read_attr (header, in, error);
    case TACHO_PERF_BUILD_ID:
      return read_build_id (header, raw->misc, in, error);
    case TACHO_PERF_FEATURE:
      number = tacho_perf_u64 (&in, header->swapped);
      return tacho_perf_read_feature (header, number, in, error);
    case TACHO_PERF_EVENT_UPDATE:
      if (tacho_perf_u64 (&in, header->swapped) == UPDATE_NAME)
        {
          number = tacho_perf_u64 (&in, header->swapped);
          tacho_perf_event_set_name (tacho_perf_events_find_id (&header->events, number),
                                     tacho_cursor_string (&in));
        }
      return TRUE;
    default:
      return TRUE;
    }
}
