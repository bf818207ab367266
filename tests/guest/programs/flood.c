/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sends datagrams to a closed port on loopback until it is killed. */
#include <arpa/inet.h>
#include <sys/socket.h>

int
main (void)
{
  struct sockaddr_in discard = { AF_INET, htons (9), { htonl (INADDR_LOOPBACK) }, { 0 } };
  int fd = socket (AF_INET, SOCK_DGRAM, 0);

  while (sendto (fd, "", 1, 0, (struct sockaddr *) &discard, sizeof discard) == 1)
    continue;
  return 1;
}
