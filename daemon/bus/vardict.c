/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/bus/vardict.h"

#include "base/error.h"

static const char *const expected[] = {
  [TACHO_VARDICT_SWITCH] = "a boolean (b)",
  [TACHO_VARDICT_U32] = "an unsigned number (u)",
  [TACHO_VARDICT_U64] = "an unsigned number (t)",
  [TACHO_VARDICT_I64] = "a number (x)",
  [TACHO_VARDICT_HANDLE] = "a descriptor (h)",
  [TACHO_VARDICT_TEXT] = "a string (s) of at most " G_STRINGIFY (TACHO_MAX_TEXT_LENGTH) " bytes",
  [TACHO_VARDICT_TEXTS] = "1 to " G_STRINGIFY (TACHO_MAX_LIST_LENGTH) " strings (as)",
  [TACHO_VARDICT_NUMBERS] = "1 to " G_STRINGIFY (TACHO_MAX_LIST_LENGTH) " unsigned numbers (au)",
};

static gboolean
read_number (GVariant *value, gint64 least, gint64 most, gint64 *number)
{
  switch (g_variant_classify (value))
    {
    case G_VARIANT_CLASS_INT32:
      *number = g_variant_get_int32 (value);
      break;
    case G_VARIANT_CLASS_UINT32:
      *number = g_variant_get_uint32 (value);
      break;
    case G_VARIANT_CLASS_INT64:
      *number = g_variant_get_int64 (value);
      break;
    case G_VARIANT_CLASS_UINT64:
      *number = (gint64) MIN (g_variant_get_uint64 (value), G_MAXINT64);
      break;
    default:
      return FALSE;
    }
  return *number >= least && *number <= most;
}

static gboolean
read_text (GVariant *value, char **text)
{
  if (!g_variant_is_of_type (value, G_VARIANT_TYPE_STRING) ||
      g_variant_get_size (value) > TACHO_MAX_TEXT_LENGTH + 1)
    return FALSE;
  g_free (*text);
  *text = g_variant_dup_string (value, NULL);
  return TRUE;
}

static gboolean
append_text (GVariant *value, GStrv *texts)
{
  guint length = *texts != NULL ? g_strv_length (*texts) : 0;
  char *text = NULL;

  if (!read_text (value, &text))
    return FALSE;
  *texts = g_renew (char *, *texts, length + 2);
  (*texts)[length] = text;
  (*texts)[length + 1] = NULL;
  return TRUE;
}

static gboolean
append_number (GVariant *value, GArray **numbers)
{
  gint64 number;

  if (!read_number (value, 0, G_MAXINT32, &number))
    return FALSE;
  if (*numbers == NULL)
    *numbers = g_array_new (FALSE, FALSE, sizeof (guint32));
  g_array_append_vals (*numbers, &(guint32){ (guint32) number }, 1);
  return TRUE;
}

static gboolean
read_list (TachoVardictType type, GVariant *value, gpointer field)
{
  gboolean is_array = g_variant_is_of_type (value, G_VARIANT_TYPE_ARRAY);
  gsize length = is_array ? g_variant_n_children (value) : 1;

  if (length == 0 || length > TACHO_MAX_LIST_LENGTH)
    return FALSE;
  for (gsize i = 0; i < length; i++)
    {
      g_autoptr (GVariant) item =
          is_array ? g_variant_get_child_value (value, i) : g_variant_ref (value);

      if (!(type == TACHO_VARDICT_TEXTS ? append_text (item, field) : append_number (item, field)))
        return FALSE;
    }
  return TRUE;
}

static gboolean
read_value (TachoVardictType type, GVariant *value, gpointer field)
{
  switch (type)
    {
    case TACHO_VARDICT_SWITCH:
      if (!g_variant_is_of_type (value, G_VARIANT_TYPE_BOOLEAN))
        return FALSE;
      *(gboolean *) field = g_variant_get_boolean (value);
      return TRUE;
    case TACHO_VARDICT_U32:
      return read_number (value, 0, G_MAXUINT32, field);
    case TACHO_VARDICT_U64:
      return read_number (value, 0, G_MAXINT64, field);
    case TACHO_VARDICT_I64:
      return read_number (value, G_MININT64, G_MAXINT64, field);
    case TACHO_VARDICT_HANDLE:
      if (!g_variant_is_of_type (value, G_VARIANT_TYPE_HANDLE))
        return FALSE;
      *(gint64 *) field = g_variant_get_handle (value);
      return *(gint64 *) field >= 0;
    case TACHO_VARDICT_TEXT:
      return read_text (value, field);
    case TACHO_VARDICT_TEXTS:
    case TACHO_VARDICT_NUMBERS:
      return read_list (type, value, field);
    }
  g_assert_not_reached ();
}

static gboolean
refuse_unknown (const TachoVardictKey *keys, const char *name, GError **error)
{
  g_autoptr (GString) known = g_string_new (NULL);

  for (const TachoVardictKey *key = keys; key->name != NULL; key++)
    g_string_append_printf (known, "%s%s", key == keys ? "" : ", ", key->name);
  return tacho_fail (error, TACHO_ERROR_USAGE, "unknown key '%.64s'; the keys are %s", name,
                     known->str);
}

gboolean
tacho_vardict_parse (const TachoVardictKey *keys, GVariant *dictionary, gpointer fields,
                     GError **error)
{
  guint64 seen = 0;

  for (gsize i = 0; i < g_variant_n_children (dictionary); i++)
    {
      g_autoptr (GVariant) value = NULL;
      g_autofree char *name = NULL;
      guint index = 0;

      g_variant_get_child (dictionary, i, "{sv}", &name, &value);
      while (keys[index].name != NULL && !g_str_equal (keys[index].name, name))
        index++;
      if (keys[index].name == NULL)
        return refuse_unknown (keys, name, error);
      if (seen & (G_GUINT64_CONSTANT (1) << index))
        return tacho_fail (error, TACHO_ERROR_USAGE, "the key '%s' is given twice", name);
      seen |= G_GUINT64_CONSTANT (1) << index;
      if (!read_value (keys[index].type, value, G_STRUCT_MEMBER_P (fields, keys[index].offset)))
        return tacho_fail (error, TACHO_ERROR_USAGE, "the key '%s' takes %s", name,
                           expected[keys[index].type]);
    }
  return TRUE;
}
