/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Spells arm64 instructions, with Capstone. That library has 77,000 relocations, which would cost
 * each worker 2 MiB and milliseconds. So only the one for `annotate --asm` loads it. */
#include "symbolizer/arch/arm64/parts.h"

#include <capstone/capstone.h>
#include <dlfcn.h>

static struct
{
  __typeof__ (cs_disasm_iter) *disassemble;
  csh handle;
  cs_insn *instruction; /* NULL unless it is loaded */
} capstone;

void
tacho_arm64_load_capstone (void)
{
  void *library = dlopen ("libcapstone.so." G_STRINGIFY (CS_API_MAJOR), RTLD_NOW);
  __typeof__ (cs_open) *open_handle;
  __typeof__ (cs_malloc) *make_instruction;

  if (library == NULL)
    return;
  *(void **) &open_handle = dlsym (library, "cs_open");
  *(void **) &make_instruction = dlsym (library, "cs_malloc");
  *(void **) &capstone.disassemble = dlsym (library, "cs_disasm_iter");
  if (open_handle (CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &capstone.handle) == CS_ERR_OK)
    capstone.instruction = make_instruction (capstone.handle);
}

/* What a program with branch protection is full of, and Capstone 4 has no name for. */
static const char *
name_protection (guint32 word)
{
  static const struct
  {
    guint32 word;
    const char *text;
  } names[] = {
    { 0xd503233f, "paciasp" }, { 0xd503237f, "pacibsp" },   { 0xd50323bf, "autiasp" },
    { 0xd50323ff, "autibsp" }, { 0xd65f0bff, "retaa" },     { 0xd65f0fff, "retab" },
    { 0xd50320ff, "xpaclri" }, { 0xd503219f, "autia1716" }, { 0xd503245f, "bti c" },
    { 0xd503249f, "bti j" },   { 0xd50324df, "bti jc" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
    if (names[i].word == word)
      return names[i].text;
  return NULL;
}

gboolean
tacho_arm64_format (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr,
                    TachoInstructionText *result)
{
  guint32 word = tacho_arm64_fetch (code, elf_addr);
  const cs_insn *instruction = capstone.instruction;
  const guint8 *bytes = (const guint8 *) &word;
  gsize size = sizeof word;
  guint64 at = elf_addr;
  TachoFlow flow;

  if (instruction == NULL)
    return FALSE;
  *result =
      (TachoInstructionText){ .size = (guint) (TACHO_ARM64_SIZE - elf_addr % TACHO_ARM64_SIZE) };
  flow = tacho_arm64_get_flow (word, elf_addr, &result->target_elf_addr);
  if (name_protection (word) != NULL)
    g_strlcpy (result->text, name_protection (word), sizeof result->text);
  else if (capstone.disassemble (capstone.handle, &bytes, &size, &at, capstone.instruction))
    g_snprintf (result->text, sizeof result->text, "%s%s%s", instruction->mnemonic,
                instruction->op_str[0] != '\0' ? " " : "", instruction->op_str);
  else
    g_snprintf (result->text, sizeof result->text, ".inst 0x%08x", word);

  /* -fno-plt loads the pointer right before the call. */
  if ((flow == TACHO_FLOW_CALL || flow == TACHO_FLOW_JUMP) && result->target_elf_addr == 0 &&
      tacho_arm64_bits (tacho_arm64_fetch (code, elf_addr - TACHO_ARM64_SIZE), 0, 5) ==
          tacho_arm64_bits (word, 5, 5))
    result->slot_elf_addr = tacho_arm64_find_loaded_slot (code, elf_addr - 2 * TACHO_ARM64_SIZE);
  return TRUE;
}
