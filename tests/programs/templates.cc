/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Work for a compiler: KINDS instantiations of some standard containers and algorithms. */
#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#ifndef KINDS
#define KINDS 1
#endif

template <int N> struct Item
{
  int key;
  long values[N + 1];

  bool
  operator<(const Item &other) const
  {
    return key < other.key;
  }
};

template <int N>
long
summarize (int count)
{
  std::vector<Item<N> > items;
  std::map<Item<N>, long> totals;

  for (int i = 0; i < count; i++)
    items.push_back ({ i * 7919 % (N + 11), { i } });
  std::sort (items.begin (), items.end ());
  for (const auto &item : items)
    totals[item] += item.values[0];
  return totals.empty () ? 0 : totals.begin ()->second;
}

template <int... N>
long
summarize_all (int count, std::integer_sequence<int, N...>)
{
  return std::max ({ summarize<N> (count)... });
}

long
run (int count)
{
  return summarize_all (count, std::make_integer_sequence<int, KINDS> ());
}
