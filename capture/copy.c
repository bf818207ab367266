/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "capture/copy.h"

#include "base/map.h"

static void
copy_string (TachoDict *to, const TachoDict *from, TachoId *id)
{
  *id = tacho_dict_add_string (to, tacho_dict_string (from, *id));
}

TachoId
tacho_copy_task (TachoDict *to, const TachoDict *from, TachoId task)
{
  TachoTask copy = *tacho_dict_task (from, task);

  if (task == 0)
    return 0;
  copy_string (to, from, &copy.comm);
  copy_string (to, from, &copy.process);
  copy_string (to, from, &copy.cgroup);
  copy_string (to, from, &copy.host);
  copy_string (to, from, &copy.command);
  copy_string (to, from, &copy.user);
  copy_string (to, from, &copy.container_name);
  copy_string (to, from, &copy.pod_name);
  copy.parent = tacho_copy_task (to, from, copy.parent);
  return tacho_dict_add_task (to, &copy);
}

static TachoId
copy_symbol (TachoDict *to, const TachoDict *from, TachoId symbol)
{
  TachoSymbol copy = *tacho_dict_symbol (from, symbol);

  if (symbol == 0)
    return 0;
  copy_string (to, from, &copy.function);
  copy_string (to, from, &copy.source);
  copy_string (to, from, &copy.stamp);
  copy_string (to, from, &copy.signature);
  copy_string (to, from, &copy.declared);
  copy.inlined_into = copy_symbol (to, from, copy.inlined_into);
  copy.callee = copy_symbol (to, from, copy.callee);
  return tacho_dict_add_symbol (to, &copy);
}

/* The variant is one that nobody else chooses, so a copy never stands for another location. */
static TachoId
copy_location (TachoDict *to, const TachoDict *from, TachoId location)
{
  TachoLocation copy = *tacho_dict_location (from, location);
  TachoFile file = *tacho_dict_file (from, copy.file);

  copy_string (to, from, &file.path);
  copy_string (to, from, &file.build_id);
  copy.file = copy.file != 0 ? tacho_dict_add_file (to, &file) : 0;
  copy.symbol = copy_symbol (to, from, copy.symbol);
  copy.variant = tacho_map_key (~copy.unknown, copy.symbol);
  return tacho_dict_add_location (to, &copy);
}

TachoId
tacho_copy_stack (TachoDict *to, const TachoDict *from, TachoId stack)
{
  g_autoptr (GArray) locations = g_array_new (FALSE, FALSE, sizeof (TachoId));
  TachoId copy = 0;

  for (; stack != 0; stack = tacho_dict_stack (from, stack)->caller)
    g_array_append_val (locations, tacho_dict_stack (from, stack)->location);
  for (guint i = locations->len; i-- > 0;)
    copy = tacho_dict_add_stack (to, copy,
                                 copy_location (to, from, g_array_index (locations, TachoId, i)));
  return copy;
}
