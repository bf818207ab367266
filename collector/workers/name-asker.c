/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/workers/name-asker.h"

#include "base/io.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define WAIT_MS 100

struct TachoNameAsker
{
  TachoWorkerOptions options;
  TachoWorker *worker;
  uid_t uid; /* of the worker */
  GError *error;

  guint32 file;
  char *build_id;
  char *shared_id;

  TachoNameAnswer answer;
  TachoListingAnswer listing_answer;
  gpointer data;
  guint count;
};

TachoNameAsker *
tacho_name_asker_new (const char *const *debug_dirs, TachoNameFlags flags)
{
  TachoNameAsker *self = g_new0 (TachoNameAsker, 1);

  self->options = (TachoWorkerOptions){ .name_flags = flags, .debug_dirs = debug_dirs };
  return self;
}

void
tacho_name_asker_free (TachoNameAsker *self)
{
  g_clear_pointer (&self->worker, tacho_worker_free);
  g_clear_error (&self->error);
  g_free (self->build_id);
  g_free (self->shared_id);
  g_free (self);
}

static void
on_file_read (gpointer data, guint32 file, const char *build_id, TachoContent content)
{
  TachoNameAsker *self = data;

  if (file == self->file && content != TACHO_CONTENT_OTHER && self->build_id == NULL)
    self->build_id = g_strdup (build_id);
}

static void
on_unwound (gpointer data, guint64 cookie, const TachoUnwound *stack)
{
}

static void
on_named (gpointer data, guint64 cookie, const TachoName *name)
{
  TachoNameAsker *self = data;

  if (cookie < self->count)
    self->answer (self->data, (guint) cookie, name);
}

static void
on_listed (gpointer data, guint64 cookie, const TachoListing *listing)
{
  TachoNameAsker *self = data;

  self->listing_answer (self->data, listing);
}

static void
wait_once (TachoNameAsker *self)
{
  guint32 culprit;

  tacho_worker_wait (self->worker, WAIT_MS);
  if (!tacho_worker_dispatch (self->worker, &culprit))
    g_clear_pointer (&self->worker, tacho_worker_free);
}

typedef gboolean (*Request) (TachoWorker *worker, guint64 cookie, guint32 file, guint64 addr);

static void
ask_all (TachoNameAsker *self, Request request, const guint64 *addrs, guint count, gpointer data)
{
  self->data = data;
  self->count = count;
  for (guint i = 0; i < count && self->worker != NULL;)
    if (request (self->worker, i, self->file, addrs[i]))
      i++;
    else
      wait_once (self);
  while (self->worker != NULL && !tacho_worker_is_idle (self->worker))
    wait_once (self);
  self->count = 0;
}

void
tacho_name_asker_ask (TachoNameAsker *self, const guint64 *elf_addrs, guint count,
                      TachoNameAnswer answer, gpointer data)
{
  self->answer = answer;
  ask_all (self, tacho_worker_name, elf_addrs, count, data);
}

void
tacho_name_asker_locate (TachoNameAsker *self, const guint64 *file_offsets, guint count,
                         TachoNameAnswer answer, gpointer data)
{
  self->answer = answer;
  ask_all (self, tacho_worker_locate, file_offsets, count, data);
}

gboolean
tacho_name_asker_list (TachoNameAsker *self, guint64 elf_addr, TachoListingAnswer answer,
                       gpointer data)
{
  self->listing_answer = answer;
  ask_all (self, tacho_worker_list, &elf_addr, 1, data);
  return self->worker != NULL;
}

/* Paths come from a capture, so a device is not even opened. */
static int
open_if_elf (const char *path)
{
  char magic[SELFMAG];
  struct stat status;
  int fd;

  if (stat (path, &status) != 0 || !S_ISREG (status.st_mode) || status.st_size == 0)
    return -1;
  fd = open (path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (tacho_pread_all (fd, magic, SELFMAG, 0) != SELFMAG || memcmp (magic, ELFMAG, SELFMAG) != 0)
    tacho_close (&fd);
  return fd;
}

static void
take_shared_id (gpointer data, guint index, const TachoName *name)
{
  TachoNameAsker *self = data;

  if (name->n_levels == 1 && self->shared_id == NULL)
    self->shared_id = g_strdup (name->levels[0].function);
}

static void
offer_file (TachoNameAsker *self, int fd, const char *path)
{
  static const guint64 question = TACHO_NAME_ASK_SHARED_ID;

  self->file++;
  while (self->worker != NULL && !tacho_worker_add_file (self->worker, self->file, fd, -1, path))
    wait_once (self);
  tacho_name_asker_ask (self, &question, 1, take_shared_id, self);
}

/* Another user may be unable to run the worker's program, which is no error: root still can. */
static void
start_worker (TachoNameAsker *self)
{
  static const TachoWorkerCallbacks callbacks = { on_file_read, on_unwound, on_named, on_listed };

  if (self->uid == geteuid ())
    self->worker = tacho_worker_new (&self->options, &callbacks, self, &self->error);
  else if (seteuid (self->uid) == 0)
    {
      self->worker = tacho_worker_new (&self->options, &callbacks, self, NULL);
      if (seteuid (0) != 0)
        g_error ("cannot become root again");
    }
}

static const char *
open_file (TachoNameAsker *self, const char *path, gboolean as_owner)
{
  tacho_autofd int fd = self->error == NULL ? open_if_elf (path) : -1;
  struct stat status = { .st_uid = geteuid () };

  g_clear_pointer (&self->build_id, g_free);
  g_clear_pointer (&self->shared_id, g_free);
  if (fd < 0 || (as_owner && (fstat (fd, &status) != 0 || status.st_uid == 0)))
    return NULL;
  if (status.st_uid != self->uid)
    g_clear_pointer (&self->worker, tacho_worker_free);
  self->uid = status.st_uid;
  if (self->worker != NULL)
    {
      tacho_worker_drop_file (self->worker, self->file);
      offer_file (self, fd, path);
    }

  /* If a used worker has just failed, an earlier file may be to blame. */
  if (self->worker == NULL)
    {
      start_worker (self);
      offer_file (self, fd, path);
    }
  return self->worker != NULL ? self->build_id : NULL;
}

const char *
tacho_name_asker_open (TachoNameAsker *self, const char *path)
{
  return open_file (self, path, FALSE);
}

const char *
tacho_name_asker_open_as_owner (TachoNameAsker *self, const char *path)
{
  return geteuid () == 0 ? open_file (self, path, TRUE) : NULL;
}

const char *
tacho_name_asker_get_shared_id (const TachoNameAsker *self)
{
  return self->shared_id;
}

gboolean
tacho_name_asker_check (const TachoNameAsker *self, GError **error)
{
  if (self->error != NULL)
    g_propagate_error (error, g_error_copy (self->error));
  return self->error == NULL;
}
