# shellcheck shell=bash
# What the commands in programs.toml can use.

# Programs' own scripts do not need this file.
unset BASH_ENV

again() {
  while true; do "$@"; done
}

await_port() {
  until (: <>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; do sleep 0.05; done
}

# For servers that refuse to run as root. Only the number changes, so the files stay readable.
as_nobody() {
  unshare --map-user=65534 --map-group=65534 "$@"
}

make_text() {
  cat /usr/include/*.h /usr/include/linux/*.h >text
}

make_certificate() {
  openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem
}

# Writes moving.y4m, still.ppm and sound.wav.
make_media() {
  /usr/bin/python3 "${BASH_SOURCE[0]%/*}/media.py"
}
