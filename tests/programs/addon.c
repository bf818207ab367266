/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An addon of Node's whose function inC calls back its argument, with no frame pointer. Node-API is
 * stable, so it needs no header. */
#include <stddef.h>

typedef void *Callback (void *env, void *info);

int napi_get_cb_info (void *env, void *info, size_t *count, void **arguments, void **self,
                      void **data);
int napi_call_function (void *env, void *self, void *function, size_t count, void **arguments,
                        void **result);
int napi_create_function (void *env, const char *name, size_t length, Callback *callback,
                          void *data, void **result);
int napi_set_named_property (void *env, void *object, const char *name, void *value);

void *
in_c (void *env, void *info)
{
  void *function, *self, *result;
  size_t count = 1;

  napi_get_cb_info (env, info, &count, &function, &self, NULL);
  __asm__ volatile("mov $1, %%ebp" ::: "rbp");
  napi_call_function (env, self, function, 0, NULL, &result);
  return result;
}

void *
napi_register_module_v1 (void *env, void *exports)
{
  void *function;

  napi_create_function (env, "inC", 3, in_c, NULL, &function);
  napi_set_named_property (env, exports, "inC", function);
  return exports;
}
