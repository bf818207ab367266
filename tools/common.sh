# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# What the scripts in this folder share. Only what says that it prints writes to standard output.

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")

# Debian's, which sees the python3-* packages; the first on PATH may be another.
# shellcheck disable=SC2034
python=/usr/bin/python3

# shellcheck disable=SC2034
cache=${TACHO_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tacho}

# Toolchains that people often install from elsewhere, and packages that Debian 12 has inside
# another, with the command that shows it.
declare -A command_of=(
  [nodejs]=node [npm]=npm [rustc]=rustc [cargo]=cargo [rustfmt]=rustfmt [golang-go]=go
  [default-jdk-headless]=javac [binutils-gold]=ld.gold
)

say() {
  echo "${0##*/}: $*" >&2
}

die() {
  say "$@"
  exit 1
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    die "sudo is not installed; as root, run: $*"
  fi
}

# Prints this machine's processor, by Debian's name for it.
own_arch() {
  uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/'
}

# listed_packages ARCH STAGE...
# Prints the lines of these stages of packages.txt that hold for that processor.
listed_packages() {
  local stage choices
  while read -r stage choices; do
    [[ " ${*:2} " == *" $stage "* ]] || continue
    [[ $choices != *']' || $choices == *" [$1]" ]] || continue
    echo "${choices% \[*}"
  done <"$root/tools/packages.txt"
}

# Prints the lines of these stages of packages.txt that this machine does not satisfy.
missing_packages() {
  local installed choices package
  installed=$(dpkg-query -W -f '${db:Status-Status}:${Package} ')
  while read -r choices; do
    for package in ${choices//|/ }; do
      [[ " $installed" != *" installed:$package "* ]] || continue 2
      ! command -v "${command_of[$package]-}" >/dev/null || continue 2
    done
    echo "$choices"
  done < <(listed_packages "$(own_arch)" "$@") | sort -u
}

install_packages() {
  local missing apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  if ! command -v dpkg-query >/dev/null; then
    say "this is not Debian: install the equivalents of tools/packages.txt yourself"
    return
  fi
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]} > 0)) || return 0
  say "installing ${missing[*]}"
  as_root "${apt[@]}" update >&2 || say "some package lists are out of date; trying anyway"
  as_root "${apt[@]}" satisfy -y --no-install-recommends "${missing[@]}" >/dev/null </dev/null
}

# debian_sources CODENAME
# Prints apt's sources for that release of Debian, on the mirrors that this machine uses for its
# own. Third-party repositories are left out.
debian_sources() {
  # shellcheck disable=SC2016 # apt expands these
  local list=(apt-get indextargets --format '$(REPO_URI) $(CODENAME)'
    'Origin: Debian' 'Identifier: Packages')
  [[ -n $("${list[@]}") ]] || as_root apt-get -qq update >&2
  "${list[@]}" | sed -En "s/^(\S+) [a-z]+(-security|-updates)?\$/deb \1 $1\2 main/p" | sort -u |
    grep . || die "apt has no source of Debian's on this machine, so no mirror is known"
}

key() {
  sha256sum <<<"$*" | cut -c1-12
}

# cached NAME FUNCTION [ARGUMENT...]
# Prints the path of NAME in the cache. If it is not there, the function makes it: it gets an empty
# folder before its arguments, and leaves "result" in that.
cached() (
  shopt -s inherit_errexit
  set -e
  entry=$cache/$1
  mkdir -p "$cache"
  exec 9>"$entry.lock"
  flock 9
  if [[ ! -e $entry ]]; then
    say "preparing $entry"
    scratch=$(mktemp -d "$cache/work.XXXXXX")
    trap 'rm -rf --one-file-system "$scratch"' EXIT
    chmod 755 "$scratch"
    "$2" "$scratch" "${@:3}" >&2
    mv "$scratch/result" "$entry"
  fi
  echo "$entry"
)

install_npm_packages() {
  local stamp=$root/tests/node_modules/.installed-lock
  cmp -s "$root/tests/package-lock.json" "$stamp" && return
  say "installing the npm packages that check the viewer and the exports"
  npm --prefix "$root/tests" ci --prefer-offline --ignore-scripts --no-audit --no-fund \
    --loglevel=error >&2
  cp "$root/tests/package-lock.json" "$stamp"
}

# Runs a command, and shows the end of its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1 </dev/null) && return
  tail -n 100 <<<"$output" >&2
  return 1
}

# configure plain|address|thread [MESON-OPTION...]
# Sets up the build folder for that sanitizer, or for none, and exports it as TACHO_BUILD.
configure() {
  local folder=build options=() more
  read -ra more <<<"${TACHO_MESON_OPTIONS-}"
  case $1 in
  address) folder=build-asan options=("-Db_sanitize=address,undefined") ;;
  thread) folder=build-tsan options=(-Db_sanitize=thread) ;;
  esac
  # Linked dynamically beside ASan, gcc's UBSan ignores log_path.
  [[ $1 == plain ]] ||
    options+=(-Doptimization=1 "-Dc_link_args=-static-libasan -static-libubsan")
  TACHO_BUILD=$(realpath -m "${TACHO_BUILD:-$root/$folder}")
  export TACHO_BUILD
  if [[ ! -f $TACHO_BUILD/build.ninja ]]; then
    quietly meson setup "$TACHO_BUILD" "$root" "${options[@]}" "${more[@]}" "${@:2}"
  elif [[ /var/lib/dpkg/status -nt $TACHO_BUILD/build.ninja ]]; then
    # An optional library may have been installed since.
    quietly meson setup --reconfigure "$TACHO_BUILD" "$root"
  fi
  [[ $1 == plain ]] || grep -q -e "-fsanitize=$1" "$TACHO_BUILD/build.ninja" ||
    die "$TACHO_BUILD was set up without the $1 sanitizer; set TACHO_BUILD to a new folder"
}

# build TARGET...
build() {
  if [[ -t 2 ]]; then
    ninja -C "$TACHO_BUILD" "$@" >&2
  else
    quietly ninja -C "$TACHO_BUILD" "$@"
  fi
}

# Builds what `meson install` needs, and none of the tests.
build_installed() {
  local targets
  mapfile -t targets < <(meson introspect --targets "$TACHO_BUILD" | "$python" -c '
import json, os, sys
for target in json.load(sys.stdin):
    if target["installed"]:
        print(os.path.relpath(target["filename"][0], os.environ["TACHO_BUILD"]))')
  build "${targets[@]}"
}

# Runs a command with the right to sample, which Debian's kernels give to root alone.
may_sample() {
  local paranoid
  paranoid=$(cat /proc/sys/kernel/perf_event_paranoid 2>/dev/null || echo 0)
  if ((EUID == 0 || paranoid <= 2)); then
    "$@"
  else
    say "kernel.perf_event_paranoid is $paranoid, so only root may sample; using sudo"
    as_root env "PATH=$PATH" "TACHO_BUILD=$TACHO_BUILD" "$@"
  fi
}
