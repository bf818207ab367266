/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "push/state.h"

#include "base/error.h"
#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

/* The file is the text of a GVariant. Each of these has the members of its struct. */
#define POSITION "(ttxx)"
#define STRETCH "(" POSITION POSITION "b(tttx))"
#define WAITING "(tttx" STRETCH ")"
#define COUNTS "(ttttt)"
#define VERSION 1
#define STATE "(usss" POSITION "a" STRETCH "a" WAITING COUNTS "msxb)"

#define OF_POSITION(how, p) how (p).serial, how (p).offset, how (p).mark_ns, how (p).time_ns
#define OF_PART(how, p) how (p).first_row, how (p).end_row, how (p).sum, how (p).latest_ns
#define OF_STRETCH(how, s)                                                                         \
  OF_POSITION (how, (s).from), OF_POSITION (how, (s).to), how (s).is_late, OF_PART (how, (s).part)
#define OF_WAITING(how, w)                                                                         \
  how (w).number, how (w).n_profiles, how (w).n_samples, how (w).time_ns,                          \
      OF_STRETCH (how, (w).source)
#define OF_COUNTS(how, c)                                                                          \
  how (c).sent_samples, how (c).sent_bytes, how (c).refused_samples, how (c).refused_profiles,     \
      how (c).lost_segments

char *
tacho_push_state_dup_folder (void)
{
  const char *given = g_getenv ("STATE_DIRECTORY");

  return given != NULL && g_str_has_suffix (given, "/tacho-push")
             ? g_strdup (given)
             : g_build_filename (g_get_user_state_dir (), "tacho-push", NULL);
}

static gboolean
unpack (TachoPushState *self, GVariant *value)
{
  g_autoptr (GVariantIter) backlog = NULL;
  g_autoptr (GVariantIter) waiting = NULL;
  TachoStretch stretch;
  TachoWaiting request = { 0 };
  guint32 version;

  g_variant_get (value, STATE, &version, &self->url, &self->protocol, &self->recipe,
                 OF_POSITION (&, self->present), &backlog, &waiting, OF_COUNTS (&, self->counts),
                 &self->last_error, &self->last_error_ns, &self->is_failing);
  while (g_variant_iter_next (backlog, STRETCH, OF_STRETCH (&, stretch)))
    g_array_append_val (self->backlog, stretch);
  while (g_variant_iter_next (waiting, WAITING, OF_WAITING (&, request)))
    g_array_append_val (self->waiting, request);
  return version == VERSION;
}

TachoPushState *
tacho_push_state_load (const char *folder, GError **error)
{
  g_autoptr (TachoPushState) self = g_new0 (TachoPushState, 1);
  g_autofree char *path = g_build_filename (folder, TACHO_PUSH_STATE_NAME, NULL);
  g_autofree char *text = NULL;
  g_autoptr (GVariant) value = NULL;
  g_autoptr (GError) cause = NULL;

  self->backlog = g_array_new (FALSE, FALSE, sizeof (TachoStretch));
  self->waiting = g_array_new (FALSE, FALSE, sizeof (TachoWaiting));
  if (!g_file_get_contents (path, &text, NULL, &cause))
    {
      if (g_error_matches (cause, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        return g_steal_pointer (&self);
      tacho_fail (error, TACHO_ERROR_FAILED, "%s", cause->message);
      return NULL;
    }
  value = g_variant_parse (G_VARIANT_TYPE (STATE), text, NULL, NULL, NULL);
  if (value != NULL && unpack (self, value))
    return g_steal_pointer (&self);
  tacho_fail (
      error, TACHO_ERROR_CORRUPT,
      "%s is damaged, or of a later version; remove it, and give --since to say where to go on",
      path);
  return NULL;
}

static GVariant *
pack (const TachoPushState *self)
{
  GVariantBuilder backlog, waiting;

  g_variant_builder_init (&backlog, G_VARIANT_TYPE ("a" STRETCH));
  g_variant_builder_init (&waiting, G_VARIANT_TYPE ("a" WAITING));
  for (guint i = 0; i < self->backlog->len; i++)
    g_variant_builder_add (&backlog, STRETCH,
                           OF_STRETCH (, g_array_index (self->backlog, TachoStretch, i)));
  for (guint i = 0; i < self->waiting->len; i++)
    g_variant_builder_add (&waiting, WAITING,
                           OF_WAITING (, g_array_index (self->waiting, TachoWaiting, i)));
  return g_variant_ref_sink (g_variant_new (STATE, VERSION, self->url, self->protocol, self->recipe,
                                            OF_POSITION (, self->present), &backlog, &waiting,
                                            OF_COUNTS (, self->counts), self->last_error,
                                            self->last_error_ns, self->is_failing));
}

/* It has no secret and no name from a profile, so every user's `tacho status` may read it. */
gboolean
tacho_push_state_save (const TachoPushState *self, const char *folder, GError **error)
{
  g_autofree char *path = g_build_filename (folder, TACHO_PUSH_STATE_NAME, NULL);
  g_autoptr (GVariant) value = pack (self);
  g_autofree char *text = g_variant_print (value, FALSE);

  return g_file_set_contents_full (path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0644, error);
}

void
tacho_push_state_free (TachoPushState *self)
{
  g_free (self->url);
  g_free (self->protocol);
  g_free (self->recipe);
  g_array_unref (self->backlog);
  g_array_unref (self->waiting);
  g_free (self->last_error);
  g_free (self);
}

gint64
tacho_push_state_find_oldest (const TachoPushState *self)
{
  gint64 oldest_ns = self->present.time_ns;

  for (guint i = 0; i < self->backlog->len; i++)
    oldest_ns = MIN (oldest_ns, g_array_index (self->backlog, TachoStretch, i).from.time_ns);
  for (guint i = 0; i < self->waiting->len; i++)
    oldest_ns = MIN (oldest_ns, g_array_index (self->waiting, TachoWaiting, i).time_ns);
  return oldest_ns;
}

/* Only a descriptor for writing can take a lock for writing, but any reader could block that. So a
 * private file keeps others out, and a lock for reading on the folder shows that to everyone. */
int
tacho_push_state_lock (const char *folder, GError **error)
{
  g_autofree char *path = g_build_filename (folder, "lock", NULL);
  tacho_autofd int fd = -1;
  int shown;

  if (g_mkdir_with_parents (folder, 0700) < 0 ||
      (fd = open (path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600)) < 0)
    tacho_fail_errno (error, errno, "cannot use the folder %s", folder);
  else if (fcntl (fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }) < 0)
    tacho_fail (error, TACHO_ERROR_FAILED,
                "another 'tacho push' follows the history, with its state in %s; for a second "
                "receiver, give this one another XDG_STATE_HOME",
                folder);
  else
    {
      /* It stays open until the process ends. */
      if ((shown = open (folder, O_RDONLY | O_CLOEXEC)) >= 0)
        fcntl (shown, F_OFD_SETLK, &(struct flock){ .l_type = F_RDLCK });
      return g_steal_fd (&fd);
    }
  return -1;
}

gboolean
tacho_push_state_is_locked (const char *folder)
{
  tacho_autofd int fd = open (folder, O_RDONLY | O_CLOEXEC);
  struct flock lock = { .l_type = F_WRLCK };

  return fd >= 0 && fcntl (fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}
