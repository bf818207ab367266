/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "push/sender.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "config.h"

#include <curl/curl.h>
#include <errno.h>
#include <gio/gio.h>
#include <unistd.h>

#define MAX_ANSWER_SIZE 65536
#define FIRST_BACKOFF_NS (250 * TACHO_NS_PER_MS)
#define MAX_BACKOFF_NS (30 * TACHO_NS_PER_SECOND)
#define MAX_ASKED_SECONDS 3600

struct TachoSender
{
  CURL *curl;
  const TachoProtocol *protocol;
  char *url;
  char *tenant;
  char *credentials_path;
  TachoCredentials credentials;
  GString *answer;
  char problem[CURL_ERROR_SIZE];
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CURLU, curl_url_cleanup)

static char *
dup_part (CURLU *url, CURLUPart which)
{
  char *part = NULL, *copy;

  curl_url_get (url, which, &part, 0);
  copy = g_strdup (part);
  curl_free (part);
  return copy;
}

static gboolean
is_loopback (char *host)
{
  g_autoptr (GInetAddress) address =
      g_inet_address_new_from_string (g_strstrip (g_strdelimit (host, "[]", ' ')));

  return address != NULL ? g_inet_address_get_is_loopback (address)
                         : g_str_equal (host, "localhost");
}

/* No message repeats the URL, which may have a secret in it. */
static gboolean
set_url (TachoSender *self, const char *text, GError **error)
{
  g_autoptr (CURLU) url = curl_url ();
  gboolean is_url = curl_url_set (url, CURLUPART_URL, text, 0) == CURLUE_OK;
  g_autofree char *scheme = dup_part (url, CURLUPART_SCHEME);
  g_autofree char *host = dup_part (url, CURLUPART_HOST);
  g_autofree char *base = g_strdup (text);

  if (!is_url || host == NULL ||
      (g_strcmp0 (scheme, "http") != 0 && g_strcmp0 (scheme, "https") != 0))
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "--to takes a URL such as https://profiles.example:4040");
  if (strpbrk (text, "@?#") != NULL)
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "the URL may have no user, password or query, since every user can read a "
                       "command line; put secrets into a file, and give that with --credentials");
  if (self->credentials_path != NULL && g_str_equal (scheme, "http") && !is_loopback (host))
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "credentials are sent only over https, or to this machine");

  /* A proxy would read what is meant for this machine, and take it for its own. */
  if (is_loopback (host))
    curl_easy_setopt (self->curl, CURLOPT_PROXY, "");
  while (g_str_has_suffix (base, "/"))
    base[strlen (base) - 1] = '\0';
  self->url = g_strconcat (
      base, g_str_has_suffix (base, self->protocol->path) ? "" : self->protocol->path, NULL);
  return TRUE;
}

static char *
find_file (const char *given, const char *credential)
{
  const char *folder = g_getenv ("CREDENTIALS_DIRECTORY");
  g_autofree char *path = folder != NULL ? g_build_filename (folder, credential, NULL) : NULL;

  if (given != NULL)
    return g_strdup (given);
  return path != NULL && g_file_test (path, G_FILE_TEST_EXISTS) ? g_steal_pointer (&path) : NULL;
}

static gboolean
set_file (TachoSender *self, CURLoption option, const char *given, const char *credential,
          GError **error)
{
  g_autofree char *path = find_file (given, credential);

  if (path == NULL)
    return TRUE;
  if (access (path, R_OK) < 0)
    return tacho_fail_errno (error, errno, "cannot read %s", path);
  curl_easy_setopt (self->curl, option, path);

  /* Whoever names a CA trusts no other. */
  if (option == CURLOPT_CAINFO)
    curl_easy_setopt (self->curl, CURLOPT_CAPATH, NULL);
  return TRUE;
}

static size_t
take_answer (char *data, size_t size, size_t count, void *answer)
{
  GString *text = answer;

  g_string_append_len (text, data, (gssize) MIN (size * count, MAX_ANSWER_SIZE - text->len));
  return size * count;
}

static void
set_options (TachoSender *self, gint64 timeout_ns)
{
  curl_easy_setopt (self->curl, CURLOPT_URL, self->url);
  curl_easy_setopt (self->curl, CURLOPT_USERAGENT, "tacho/" TACHO_VERSION);
  curl_easy_setopt (self->curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt (self->curl, CURLOPT_TIMEOUT_MS, (long) (timeout_ns / TACHO_NS_PER_MS) + 1);
  curl_easy_setopt (self->curl, CURLOPT_ERRORBUFFER, self->problem);
  curl_easy_setopt (self->curl, CURLOPT_WRITEFUNCTION, take_answer);
  curl_easy_setopt (self->curl, CURLOPT_WRITEDATA, self->answer);
}

TachoSender *
tacho_sender_new (const TachoDestination *destination, const TachoProtocol *protocol,
                  gint64 timeout_ns, GError **error)
{
  g_autoptr (TachoSender) self = g_new0 (TachoSender, 1);
  const char *tenant = destination->tenant;

  self->protocol = protocol;
  self->answer = g_string_new (NULL);
  self->tenant = tenant != NULL ? g_strconcat ("X-Scope-OrgID: ", tenant, NULL) : NULL;
  self->credentials_path = find_file (destination->credentials, "tacho-push.auth");
  if (tenant != NULL &&
      !g_regex_match_simple ("^[!-~]+$", tenant, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0))
    tacho_fail (error, TACHO_ERROR_USAGE,
                "--tenant takes a name of ASCII characters without spaces");
  else if ((self->curl = curl_easy_init ()) == NULL)
    tacho_fail (error, TACHO_ERROR_FAILED, "cannot start libcurl");
  else if (set_url (self, destination->url, error) &&
           set_file (self, CURLOPT_CAINFO, destination->ca_file, "tacho-push.ca", error) &&
           set_file (self, CURLOPT_SSLCERT, destination->certificate, "tacho-push.cert", error) &&
           set_file (self, CURLOPT_SSLKEY, destination->key, "tacho-push.key", error) &&
           (self->credentials_path == NULL ||
            tacho_credentials_load (&self->credentials, self->credentials_path, error)))
    {
      set_options (self, timeout_ns);
      return g_steal_pointer (&self);
    }
  return NULL;
}

void
tacho_sender_free (TachoSender *self)
{
  g_clear_pointer (&self->curl, curl_easy_cleanup);
  tacho_credentials_clear (&self->credentials);
  g_string_free (self->answer, TRUE);
  g_free (self->url);
  g_free (self->tenant);
  g_free (self->credentials_path);
  g_free (self);
}

const char *
tacho_sender_get_url (const TachoSender *self)
{
  return self->url;
}

static struct curl_slist *
list_headers (const TachoSender *self)
{
  struct curl_slist *list = curl_slist_append (NULL, "Expect:");

  for (const char *const *header = self->protocol->headers; *header != NULL; header++)
    list = curl_slist_append (list, *header);
  for (GStrv header = self->credentials.headers; header != NULL && *header != NULL; header++)
    list = curl_slist_append (list, *header);
  return self->tenant != NULL ? curl_slist_append (list, self->tenant) : list;
}

static TachoAnswer
describe_failure (const TachoSender *self, CURLcode code)
{
  g_autofree char *why =
      tacho_text (*self->problem != '\0' ? self->problem : curl_easy_strerror (code));
  gboolean is_untrusted = code == CURLE_PEER_FAILED_VERIFICATION;

  return (TachoAnswer){
    is_untrusted || code == CURLE_SSL_CERTPROBLEM || code == CURLE_SSL_CACERT_BADFILE
        ? TACHO_ANSWER_WRONG_SETUP
        : TACHO_ANSWER_BUSY,
    .text = g_strconcat ("no answer from the receiver: ", why,
                         is_untrusted ? "; if it has a CA of its own, give --ca-file" : "", NULL),
  };
}

TachoAnswer
tacho_sender_post (TachoSender *self, GBytes *body)
{
  g_autoptr (GError) error = NULL;
  struct curl_slist *headers;
  const char *type = NULL;
  curl_off_t seconds = 0;
  long status = 0;
  TachoAnswer answer;
  CURLcode code;

  /* Tokens expire, and their files are written anew. */
  if (self->credentials_path != NULL &&
      !tacho_credentials_load (&self->credentials, self->credentials_path, &error))
    return (TachoAnswer){ TACHO_ANSWER_WRONG_SETUP, .text = tacho_text (error->message) };
  headers = list_headers (self);
  g_string_truncate (self->answer, 0);
  curl_easy_setopt (self->curl, CURLOPT_HTTPHEADER, headers);
  curl_easy_setopt (self->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t) g_bytes_get_size (body));
  curl_easy_setopt (self->curl, CURLOPT_POSTFIELDS, g_bytes_get_data (body, NULL));
  code = curl_easy_perform (self->curl);
  curl_slist_free_all (headers);
  if (code != CURLE_OK)
    return describe_failure (self, code);
  curl_easy_getinfo (self->curl, CURLINFO_RESPONSE_CODE, &status);
  curl_easy_getinfo (self->curl, CURLINFO_CONTENT_TYPE, &type);
  curl_easy_getinfo (self->curl, CURLINFO_RETRY_AFTER, &seconds);
  answer = tacho_answer_read (status, type, self->answer, &self->credentials);
  answer.wait_ns = CLAMP (seconds, 0, MAX_ASKED_SECONDS) * TACHO_NS_PER_SECOND;
  return answer;
}

/* The chance in it keeps a thousand machines from coming back at once. */
gint64
tacho_find_backoff_ns (guint n_failures, const TachoAnswer *answer)
{
  gint64 most_ns = MIN (FIRST_BACKOFF_NS << MIN (n_failures - 1, 10), MAX_BACKOFF_NS);

  return answer->wait_ns + (gint64) (g_random_double_range (0.5, 1) * (double) most_ns);
}
