/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "push/labels.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "capture/task.h"
#include "capture/unit.h"
#include "report/threads.h"

/* Pyroscope takes 30 labels, and adds four to those of OTLP. */
#define MAX_GIVEN 16
#define MAX_KEY_BYTES 1024
#define MAX_VALUE_BYTES 2048

/* Of one machine. A series gives up its place when it has had no sample for this long. */
#define MAX_WITH_PROCESS 100
#define MAX_WITHOUT_PROCESS 200
#define PLACE_KEPT_NS (3600 * TACHO_NS_PER_SECOND)

const char *const tacho_pyroscope_keys[] = {
  "service_name", "hostname", "container", "pod", "namespace", "process_name", "command_line",
};
const char *const tacho_otlp_keys[] = {
  "service.name",         "host.name",          "container.name",
  "k8s.pod.name",         "k8s.namespace.name", "process.executable.name",
  "process.command_line",
};

/* Each is a table from a series to the time of its last sample. */
typedef struct
{
  GHashTable *with_process;
  GHashTable *without;
} Places;

struct TachoLabeller
{
  const char *const *keys;
  char *fixed[TACHO_N_LABELS]; /* the values that the user gave for those */
  GPtrArray *others;           /* her other keys and values */
  gboolean has_commands;
  GHashTable *places; /* by host */
};

static void
free_places (gpointer places)
{
  g_hash_table_unref (((Places *) places)->with_process);
  g_hash_table_unref (((Places *) places)->without);
  g_free (places);
}

static gboolean
add_given (TachoLabeller *self, const char *pair, GError **error)
{
  const gboolean has_dots = self->keys == tacho_otlp_keys;
  g_auto (GStrv) parts = g_strsplit (pair, "=", 2);
  char **slot = NULL;

  if (g_strv_length (parts) != 2 || *parts[1] == '\0' || strlen (parts[1]) > MAX_VALUE_BYTES ||
      !g_utf8_validate (parts[1], -1, NULL))
    return tacho_fail (
        error, TACHO_ERROR_USAGE,
        "--label takes KEY=VALUE, with 1 to %d bytes of UTF-8 as the value, not '%.80s'",
        MAX_VALUE_BYTES, pair);
  for (TachoLabel label = 0; label < TACHO_N_LABELS; label++)
    if (g_str_equal (parts[0], tacho_pyroscope_keys[label]) ||
        g_str_equal (parts[0], tacho_otlp_keys[label]))
      slot = &self->fixed[label];
  if (slot == NULL && (strlen (parts[0]) > MAX_KEY_BYTES || g_str_equal (parts[0], "late") ||
                       !g_regex_match_simple (
                           has_dots ? "^(?!__)[a-z_][a-z0-9_.]*$" : "^(?!__)[a-z_][a-z0-9_]*$",
                           parts[0], G_REGEX_CASELESS | G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0)))
    return tacho_fail (
        error, TACHO_ERROR_USAGE,
        "the label '%.80s' cannot be sent: a key has letters, digits%s and '_', does "
        "not start with a digit or '__', and is not 'late'",
        parts[0], has_dots ? ", '.'" : "");
  for (guint i = 0; i < self->others->len; i += 2)
    if (g_str_equal (self->others->pdata[i], parts[0]))
      slot = (char **) &self->others->pdata[i + 1];
  if (slot != NULL && *slot != NULL)
    return tacho_fail (error, TACHO_ERROR_USAGE, "the label '%s' is given twice", parts[0]);
  if (slot != NULL)
    *slot = g_strdup (parts[1]);
  for (guint i = 0; slot == NULL && i < 2; i++)
    g_ptr_array_add (self->others, g_strdup (parts[i]));
  return self->others->len <= 2 * MAX_GIVEN ||
         tacho_fail (error, TACHO_ERROR_USAGE, "give at most %d labels", MAX_GIVEN);
}

TachoLabeller *
tacho_labeller_new (const char *const *keys, char *const *given, gboolean has_commands,
                    GError **error)
{
  g_autoptr (TachoLabeller) self = g_new0 (TachoLabeller, 1);

  self->keys = keys;
  self->others = g_ptr_array_new_with_free_func (g_free);
  self->has_commands = has_commands;
  self->places = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, free_places);
  for (; given != NULL && *given != NULL; given++)
    if (!add_given (self, *given, error))
      return NULL;
  return g_steal_pointer (&self);
}

void
tacho_labeller_free (TachoLabeller *self)
{
  for (TachoLabel label = 0; label < TACHO_N_LABELS; label++)
    g_free (self->fixed[label]);
  g_ptr_array_unref (self->others);
  g_hash_table_unref (self->places);
  g_free (self);
}

/* systemd numbers sessions, transient units and the instances that a socket starts. */
static char *
dup_without_number (const char *unit)
{
  static GRegex *numbered;

  if (numbered == NULL)
    numbered = g_regex_new ("-[^-/]*[0-9][^/]*(?=\\.scope$)|(?<![^/])run\\K-[^/]*(?=\\.service$)|"
                            "@\\K[0-9]+-[0-9][^/]*(?=\\.service$)",
                            G_REGEX_RAW, 0, NULL);
  return g_regex_replace_literal (numbered, unit, -1, 0, "", 0, NULL);
}

/* The scope that a runtime makes for a container is named after its id. */
static char *
dup_service (const TachoDict *dict, const TachoTask *task, char *const *values)
{
  g_autofree char *unit = tacho_cgroup_get_unit (tacho_dict_string (dict, task->cgroup));
  gboolean is_of_runtime =
      values[TACHO_LABEL_CONTAINER] != NULL &&
      (unit == NULL || tacho_unit_get_owner_kind (unit) != TACHO_OWNER_CONTAINER);

  if (is_of_runtime && task->container_name != 0 && values[TACHO_LABEL_NAMESPACE] != NULL)
    return g_strconcat (values[TACHO_LABEL_NAMESPACE], "/", values[TACHO_LABEL_CONTAINER], NULL);
  if (is_of_runtime && task->container_name != 0)
    return g_strdup (values[TACHO_LABEL_CONTAINER]);
  if (unit != NULL && !(is_of_runtime && g_str_has_suffix (unit, ".scope")))
    return dup_without_number (unit);
  return g_strdup (values[TACHO_LABEL_PROCESS] != NULL ? values[TACHO_LABEL_PROCESS] : "unknown");
}

static char *
dup_unless_empty (const char *text)
{
  return text != NULL && *text != '\0' ? g_strdup (text) : NULL;
}

static void
read_values (const TachoLabeller *self, const TachoDict *dict, TachoId id, char **values)
{
  const TachoTask *task = tacho_dict_task (dict, id);
  g_autofree char *pod = tacho_task_dup_pod (dict, task);
  const char *slash = pod != NULL ? strchr (pod, '/') : NULL;

  values[TACHO_LABEL_HOST] = dup_unless_empty (tacho_dict_string (dict, task->host));
  values[TACHO_LABEL_CONTAINER] = tacho_task_dup_container (dict, task);
  values[TACHO_LABEL_POD] = dup_unless_empty (slash != NULL ? slash + 1 : pod);
  values[TACHO_LABEL_NAMESPACE] =
      slash != NULL && slash > pod ? g_strndup (pod, (gsize) (slash - pod)) : NULL;
  values[TACHO_LABEL_PROCESS] = dup_unless_empty (tacho_task_get_process_name (dict, id));
  values[TACHO_LABEL_COMMAND] =
      self->has_commands ? dup_unless_empty (tacho_dict_string (dict, task->command)) : NULL;
  values[TACHO_LABEL_SERVICE] = dup_service (dict, task, values);
}

static GStrv
make_labels (const TachoLabeller *self, char *const *values)
{
  GPtrArray *labels = g_ptr_array_new_null_terminated (2 * TACHO_N_LABELS, NULL, TRUE);

  for (TachoLabel label = 0; label < TACHO_N_LABELS; label++)
    {
      const char *value = self->fixed[label] != NULL ? self->fixed[label] : values[label];

      if (value == NULL || *value == '\0')
        continue;
      g_ptr_array_add (labels, g_strdup (self->keys[label]));
      g_ptr_array_add (labels, tacho_text_within (value, MAX_VALUE_BYTES));
    }
  for (guint i = 0; i < self->others->len; i++)
    g_ptr_array_add (labels, g_strdup (self->others->pdata[i]));
  return (GStrv) g_ptr_array_free (labels, FALSE);
}

static gboolean
is_stale (gpointer series, gpointer last_ns, gpointer now_ns)
{
  return *(gint64 *) last_ns < *(gint64 *) now_ns - PLACE_KEPT_NS;
}

static gboolean
take_place (GHashTable *places, guint most, char *const *labels, gint64 time_ns)
{
  g_autofree char *series = g_strjoinv ("\n", (GStrv) labels);
  gint64 *last_ns = g_hash_table_lookup (places, series);

  time_ns = MAX (time_ns, 0);
  if (last_ns != NULL)
    {
      *last_ns = MAX (*last_ns, time_ns);
      return TRUE;
    }
  if (g_hash_table_size (places) == most)
    g_hash_table_foreach_remove (places, is_stale, &time_ns);
  return g_hash_table_size (places) < most &&
         g_hash_table_insert (places, g_steal_pointer (&series),
                              g_memdup2 (&time_ns, sizeof time_ns));
}

static Places *
find_places (TachoLabeller *self, const char *host)
{
  Places *places = g_hash_table_lookup (self->places, host);

  if (places == NULL)
    {
      places = g_new (Places, 1);
      *places = (Places){ g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free),
                          g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free) };
      g_hash_table_insert (self->places, g_strdup (host), places);
    }
  return places;
}

GStrv
tacho_labeller_dup_labels (TachoLabeller *self, const TachoDict *dict, TachoId task, gint64 time_ns)
{
  Places *places = find_places (self, tacho_dict_string (dict, tacho_dict_task (dict, task)->host));
  char *values[TACHO_N_LABELS], *fewer[TACHO_N_LABELS];
  GStrv labels;

  read_values (self, dict, task, values);
  labels = make_labels (self, values);
  if (!take_place (places->with_process, MAX_WITH_PROCESS, labels, time_ns))
    {
      memcpy (fewer, values, sizeof fewer);
      fewer[TACHO_LABEL_PROCESS] = fewer[TACHO_LABEL_COMMAND] = NULL;
      g_strfreev (labels);
      labels = make_labels (self, fewer);
      if (!take_place (places->without, MAX_WITHOUT_PROCESS, labels, time_ns))
        {
          g_strfreev (labels);
          labels = make_labels (
              self, (char *[TACHO_N_LABELS]){ (char *) "other", values[TACHO_LABEL_HOST] });
        }
    }
  for (TachoLabel label = 0; label < TACHO_N_LABELS; label++)
    g_free (values[label]);
  return labels;
}
