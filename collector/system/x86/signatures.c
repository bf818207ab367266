/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/system/signatures.h"

guint64
tacho_get_signature_mask (void)
{
  return 0;
}
