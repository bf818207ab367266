/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/tracker/process.h"

#include "base/clock.h"

#define IDENTITY_LIFE_NS TACHO_NS_PER_SECOND

typedef struct
{
  TachoProcess *process;
  TachoSighting sighting;
  TachoPins *pins;
  TachoLookahead *lookahead;
  TachoFoundFunc found;
  gpointer data;
  guint64 entry_runtime_addr;
  guint64 ld_runtime_addr;
} Scan;

TachoProcess *
tacho_process_new (guint32 id, gint32 pid, const TachoProcess *parent)
{
  TachoProcess *self = g_new0 (TachoProcess, 1);

  self->id = id;
  self->pid = pid;
  self->name = g_ref_string_new (parent != NULL ? parent->name : "");
  self->maps = tacho_maps_new ();
  self->maps_version = self->identity_version = 1;
  self->status = (TachoProcStatus){ pid, pid, pid, TACHO_NO_UID, TACHO_NO_UID, TACHO_NO_UID };
  if (parent != NULL)
    {
      self->status = parent->status;
      self->cgroup = g_strdup (parent->cgroup);
      if (parent->pid != pid)
        self->status.pid = self->status.inner_pid = pid;
      else
        {
          self->parent = tacho_ancestor_ref (parent->parent);
          self->has_sought_parent = self->parent != NULL;
        }
    }
  return self;
}

void
tacho_process_free (TachoProcess *self)
{
  g_array_unref (self->maps);
  g_clear_pointer (&self->jitdump, tacho_pin_unref);
  g_ref_string_release (self->name);
  g_free (self->cgroup);
  tacho_ancestor_unref (self->parent);
  g_clear_pointer (&self->arguments.original, g_bytes_unref);
  g_clear_pointer (&self->command.last, g_bytes_unref);
  g_free (self);
}

void
tacho_process_set_parent (TachoProcess *self, const TachoProcess *parent)
{
  tacho_ancestor_unref (self->parent);
  self->parent =
      tacho_ancestor_new (parent->pid, parent->status.owner, parent->name, parent->parent);
  self->has_sought_parent = TRUE;
  self->identity_version++;
}

void
tacho_process_rename (TachoProcess *self, const char *name)
{
  char *old = self->name;

  self->name = g_ref_string_new (name);
  g_ref_string_release (old);
  self->identity_version++;
}

/* To get huge pages, a program may put a copy of its text in the place of the file's. So anonymous
 * code keeps the file of @original, and the worker compares the two. */
static void
take_for_copy (TachoTrackedMapping *area, const TachoTrackedMapping *original)
{
  if (original == NULL || original->pin == NULL)
    return;
  area->pin = original->pin;
  area->file_offset = original->file_offset + area->runtime_addr - original->runtime_addr;
  area->is_loader |= original->is_loader;
  area->may_be_copy = TRUE;
}

static TachoTrackedMapping
area_of (const TachoMmapRecord *mmap, TachoPin *pin, gboolean is_loader)
{
  return (TachoTrackedMapping){ mmap->runtime_addr, mmap->size, mmap->file_offset, pin,
                                is_loader,          FALSE };
}

static void
insert (TachoProcess *self, TachoTrackedMapping area)
{
  TachoPin *pin = area.pin;

  if (pin == NULL)
    take_for_copy (&area, tacho_maps_find (self->maps, area.runtime_addr));

  /* A runtime maps its jitdump only to announce it. */
  if (pin != NULL && tacho_pin_is_jitdump (pin))
    {
      g_clear_pointer (&self->jitdump, tacho_pin_unref);
      self->jitdump = tacho_pin_ref (pin);
    }
  else if (tacho_maps_insert (self->maps, &area))
    {
      self->maps_version++;
      self->changed_since.first_runtime_addr =
          MIN (self->changed_since.first_runtime_addr, area.runtime_addr);
      self->changed_since.end_runtime_addr =
          MAX (self->changed_since.end_runtime_addr, area.runtime_addr + area.size);
    }
}

TachoKept
tacho_process_count_unchanged (TachoProcess *self, guint32 maps_version)
{
  TachoKept kept = { 0 };

  if (maps_version == self->changed_since.version)
    kept = tacho_maps_count_outside (self->maps, self->changed_since.first_runtime_addr,
                                     self->changed_since.end_runtime_addr);
  self->changed_since.version = self->maps_version;
  self->changed_since.first_runtime_addr = G_MAXUINT64;
  self->changed_since.end_runtime_addr = 0;
  return kept;
}

static gboolean
is_loader_file (const TachoProcess *self, const TachoPin *pin)
{
  return self->loaders[0] == tacho_pin_get_id (pin) || self->loaders[1] == tacho_pin_get_id (pin);
}

void
tacho_process_map (TachoProcess *self, const TachoMmapRecord *mmap, TachoPin *pin)
{
  gboolean is_loader = pin != NULL && is_loader_file (self, pin);

  /* The kernel maps the vdso last, so a static program's second file is no ld.so. */
  if (mmap->path[0] == '[' && pin != NULL)
    self->loaders_to_come = 0;
  else if (pin != NULL && !is_loader && self->loaders_to_come > 0)
    {
      self->loaders[--self->loaders_to_come] = tacho_pin_get_id (pin);
      is_loader = TRUE;
    }
  insert (self, area_of (mmap, pin, is_loader));
}

static void
scan_mapping (const TachoMmapRecord *mmap, const TachoMmapRecord *around, gpointer data)
{
  Scan *scan = data;
  TachoProcess *self = scan->process;
  const TachoTrackedMapping *known = tacho_maps_find (self->maps, mmap->runtime_addr);
  gboolean is_news = known == NULL;
  g_autoptr (TachoPin) pin = NULL;
  gboolean is_loader = scan->entry_runtime_addr - mmap->runtime_addr < mmap->size;
  TachoTrackedMapping area;

  if (g_str_equal (mmap->path, "[vsyscall]"))
    return;
  if (scan->ld_runtime_addr != 0 && mmap->runtime_addr >= scan->ld_runtime_addr)
    {
      scan->ld_runtime_addr = 0;
      is_loader = TRUE;
    }
  if (mmap->inode != 0 &&
      tacho_lookahead_changes (scan->lookahead, self->pid, scan->sighting.time_ns,
                               mmap->runtime_addr, mmap->size))
    return;

  /* The file may have been deleted or replaced by now, and then it cannot be opened again. */
  if (known != NULL && known->pin != NULL && mmap->inode != 0 &&
      tacho_pins_holds (scan->pins, known->pin, mmap))
    pin = tacho_pin_ref (known->pin);
  else
    pin = tacho_pins_get (scan->pins, mmap, scan->sighting);
  area = area_of (mmap, pin, is_loader);
  if (pin == NULL && around != NULL && (known == NULL || known->pin == NULL))
    {
      TachoTrackedMapping original;

      pin = tacho_pins_get (scan->pins, around, scan->sighting);
      original = area_of (around, pin, FALSE);
      take_for_copy (&area, &original);
    }
  insert (self, area);
  if (is_news)
    scan->found (mmap, scan->data);
}

void
tacho_process_scan (TachoProcess *self, TachoSighting sighting, TachoPins *pins,
                    TachoLookahead *lookahead, TachoFoundFunc found, gpointer data)
{
  g_autofree char *text = tacho_proc_dup_maps (self->pid, &sighting.tid);
  Scan scan = { self, sighting, pins, lookahead, found, data, 0, 0 };

  self->needs_scan = !tacho_lookahead_reaches (lookahead, sighting.time_ns);
  if (text == NULL || tacho_lookahead_changes (lookahead, self->pid, sighting.time_ns, 0, 0))
    return;
  scan.sighting.root_id = tacho_proc_get_root_id (sighting.tid);
  tacho_proc_read_loaders (sighting.tid, &scan.entry_runtime_addr, &scan.ld_runtime_addr);
  tacho_proc_parse_maps (text, scan_mapping, &scan);
  self->loaders_to_come = 0;
}

void
tacho_process_identify (TachoProcess *self, TachoSighting sighting, guint32 uid,
                        TachoLookahead *lookahead)
{
  gboolean uid_differs = uid != TACHO_NO_UID && uid != self->status.uid;
  TachoProcStatus status;

  if (!uid_differs && self->identified_ns != 0 &&
      sighting.time_ns - self->identified_ns < IDENTITY_LIFE_NS)
    return;
  self->identified_ns = sighting.time_ns;
  self->identity_version++;
  if (tacho_proc_read_status (sighting.tid, &status) && status.pid == self->pid &&
      (uid == TACHO_NO_UID || uid == status.uid) &&
      (self->status.uid == TACHO_NO_UID ||
       !tacho_lookahead_changes (lookahead, self->pid, sighting.time_ns, 0, 0)))
    {
      self->status = status;
      self->is_status_read = TRUE;
      g_free (self->cgroup);
      self->cgroup = tacho_proc_dup_cgroup (sighting.tid);
    }
  else if (uid_differs)
    {
      /* A process that changes its uid is not dumpable until its next exec. */
      self->status.uid = self->status.euid = uid;
      self->status.owner = self->has_exec ? uid : 0;
      self->is_status_read = FALSE;
    }
}

/* /proc is asked late and seldom, and a short process is gone by then. The answer stays with the
 * process, because the samples of its exit no longer tell. */
void
tacho_process_take_dumpable (TachoProcess *self, TachoDumpable dumpable)
{
  guint32 owner = self->status.owner;

  if (dumpable == TACHO_DUMPABLE_NO)
    owner = 0;
  else if (dumpable == TACHO_DUMPABLE_YES && !self->is_status_read &&
           self->status.uid == self->status.euid)
    owner = self->status.uid;
  self->identity_version += owner != self->status.owner;
  self->status.owner = owner;
}

/* The sampled thread may have ended while its process lives, and so may the main thread. */
static guint32
read_owner (TachoSighting sighting, TachoLookahead *lookahead)
{
  TachoProcStatus status;

  if ((tacho_proc_read_status (sighting.tid, &status) ||
       tacho_proc_read_status (sighting.pid, &status)) &&
      status.pid == sighting.pid &&
      !tacho_lookahead_changes (lookahead, sighting.pid, sighting.time_ns, 0, 0))
    return status.owner;
  return TACHO_NO_UID;
}

/* No record says that a process changed its uid or stopped being dumpable, so a look at /proc
 * vouches only for the samples before it. A user who owns the process then can read its memory
 * anyway. Samples come in batches, so this takes one look for each batch. */
void
tacho_process_prove_owner (TachoProcess *self, const TachoSampleRecord *sample,
                           TachoSighting sighting, TachoLookahead *lookahead)
{
  if (sample->uid != TACHO_NO_UID &&
      (sample->dumpable != TACHO_DUMPABLE_UNKNOWN || sample->user.abi == TACHO_ABI_NONE))
    return;
  if (sighting.time_ns > self->proved_ns)
    {
      self->proved_ns = tacho_monotonic_ns ();
      self->proved_owner = read_owner (sighting, lookahead);
    }
  self->identity_version += self->proved_owner != self->status.owner;
  self->status.owner = self->proved_owner;
}

void
tacho_process_restrict (TachoProcess *self)
{
  self->status.owner = self->status.euid = 0;
  self->has_exec = FALSE;
  self->needs_scan = TRUE;
  self->identity_version++;
}
