/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The program that guide.md profiles: it counts the distinct words among two million. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef BUCKETS
#define BUCKETS 256
#endif

typedef struct Word
{
  struct Word *next;
  char text[16];
} Word;

static Word *table[BUCKETS];

static __attribute__ ((noinline)) int
remember (const char *text)
{
  unsigned hash = 0;
  Word *word;

  for (const char *at = text; *at != '\0'; at++)
    hash = hash * 31 + (unsigned char) *at;
  for (word = table[hash % BUCKETS]; word != NULL; word = word->next)
    if (strcmp (word->text, text) == 0)
      return 0;
  word = malloc (sizeof *word);
  snprintf (word->text, sizeof word->text, "%s", text);
  word->next = table[hash % BUCKETS];
  table[hash % BUCKETS] = word;
  return 1;
}

int
main (void)
{
  char text[16];
  int distinct = 0;

  for (int i = 0; i < 2000000; i++)
    {
      snprintf (text, sizeof text, "word%d", i % 30000);
      distinct += remember (text);
    }
  return printf ("%d distinct words\n", distinct) < 0;
}
