/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/unwind/callers.h"

#include "symbolizer/unwind/code-sites.h"

TachoCaller
tacho_classify_caller (TachoWalk *walk, guint64 runtime_addr)
{
  TachoPlace place;

  if (!tacho_walk_locate (walk, runtime_addr, TRUE, &place))
    return TACHO_CALLER_NONE;
  if (place.frame.kind != TACHO_FRAME_ELF)
    return TACHO_CALLER_RUNTIME;
  if (place.rule.kind == TACHO_RULE_SIGNAL || place.rule.kind == TACHO_RULE_ENTRY)
    return TACHO_CALLER_NATIVE;

  switch (tacho_rule_cache_get_call (walk->rules, place.region->module, place.elf_addr + 1))
    {
    case TACHO_CALL_DIRECT:
    case TACHO_CALL_OPEN:
      return place.rule.kind == TACHO_RULE_NONE || place.rule.kind == TACHO_RULE_SCANNED
                 ? TACHO_CALLER_RUNTIME
                 : TACHO_CALLER_NATIVE;
    case TACHO_CALL_CLOSED:
      return TACHO_CALLER_OF_OTHER;
    default:
      return TACHO_CALLER_NONE;
    }
}

gboolean
tacho_is_return_address (TachoWalk *walk, guint64 runtime_addr)
{
  return tacho_classify_caller (walk, runtime_addr) != TACHO_CALLER_NONE;
}

gboolean
tacho_find_callee (TachoWalk *walk, const TachoPlace *leaf, guint64 runtime_addr, TachoFde *callee)
{
  TachoPlace caller;
  guint64 target;

  return tacho_walk_locate (walk, runtime_addr, TRUE, &caller) && caller.region == leaf->region &&
         tacho_walk_follows_call (walk, &caller, &target) && target != 0 &&
         tacho_elf_file_find_eh_frame (leaf->region->module->file, target, callee);
}

gboolean
tacho_can_be_caller (TachoWalk *walk, const TachoPlace *leaf, const TachoRegs *caller)
{
  guint64 runtime_addr = caller->values[walk->arch->ip];
  TachoPlace place;
  TachoFde callee;

  if (!caller->in_call)
    return TRUE;
  if (tacho_find_callee (walk, leaf, runtime_addr, &callee) &&
      leaf->elf_addr >= callee.start_elf_addr && leaf->elf_addr < callee.end_elf_addr)
    return TRUE;
  return tacho_is_return_address (walk, runtime_addr) &&
         tacho_walk_locate (walk, runtime_addr, TRUE, &place) &&
         (place.frame.kind != TACHO_FRAME_ELF ||
          tacho_rule_cache_get_call (walk->rules, place.region->module, place.elf_addr + 1) !=
              TACHO_CALL_CLOSED);
}

gboolean
tacho_calls_only_native (TachoWalk *walk, guint64 runtime_addr)
{
  TachoPlace place;

  return tacho_walk_locate (walk, runtime_addr, TRUE, &place) &&
         place.rule.kind == TACHO_RULE_CFI &&
         tacho_rule_cache_get_call (walk->rules, place.region->module, place.elf_addr + 1) !=
             TACHO_CALL_OPEN;
}

gboolean
tacho_lacks_call (TachoWalk *walk, guint64 runtime_addr)
{
  TachoPlace place;
  TachoRule rule;

  return tacho_walk_locate (walk, runtime_addr, TRUE, &place) &&
         place.frame.kind != TACHO_FRAME_ELF &&
         tacho_code_sites_follow (walk, runtime_addr, TRUE, TRUE, &rule) &&
         (rule.flags & TACHO_RULE_IS_NO_CALL);
}
