# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Debian 12's arm64 packages on a machine of any kind, and building against them. No arm64 code
# runs for this, and the machine's own apt and dpkg never learn of that architecture.

# shellcheck source=tools/common.sh
source "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/common.sh"

# arm64_apt apt-get|apt-cache ARGUMENT...
# Runs apt as on an arm64 machine with nothing installed. Its lists are kept for an hour.
arm64_apt() (
  state=$cache/apt-arm64
  mkdir -p "$state/lists/partial" "$state/archives/partial"
  exec 8>"$state/lock"
  flock 8
  options=(
    -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User=root
    -o APT::Install-Recommends=false -o Acquire::Languages=none -o Acquire::Retries=3
    -o Acquire::GzipIndexes=false -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::Etc::SourceList=$state/sources.list" -o "Dir::State=$state"
    -o Dir::State::Status=/dev/null -o "Dir::Cache=$state" -o Dir::Cache::pkgcache=pkgcache.bin
  )
  if [[ -z $(find "$state" -maxdepth 1 -name updated -mmin -60) ]]; then
    debian_sources bookworm >"$state/sources.list"
    apt-get "${options[@]}" -qq --error-on=any update >&2
    touch "$state/updated"
  fi
  "$1" "${options[@]}" "${@:2}"
)

# download_arm64 FOLDER PACKAGE...
# Puts the packages and all that they depend on into the folder.
download_arm64() {
  mkdir -p "$1/partial"
  arm64_apt apt-get -qq -y -o "Dir::Cache::Archives=$1" --download-only install "${@:2}"
}

# unpack_packages FOLDER TREE
# Unpacks each package in the folder. The tree has /usr merged, as an installed Debian has.
unpack_packages() {
  local name
  for name in bin lib sbin; do
    mkdir -p "$2/usr/$name"
    ln -s "usr/$name" "$2/$name"
  done
  for name in "$1"/*.deb; do
    dpkg-deb --fsys-tarfile "$name" |
      tar -x -C "$2" --keep-directory-symlink --exclude=./usr/share/{doc,info,locale,man}
  done
}

# The first two have the start files, and libstdc++ is for the tests' programs.
sysroot_packages() {
  echo libc6-dev libgcc-12-dev libstdc++-12-dev
  listed_packages arm64 build | grep -e '-dev$'
}

# Only static libraries are taken from these. What they depend on is GTK, Mesa and LLVM.
sysroot_leaves=(libc++abi-19-dev libsysprof-4-dev)

make_sysroot() {
  local work=$1 packages link file
  read -rd '' -a packages < <(sysroot_packages) || true
  download_arm64 "$work/packages" "${packages[@]}"
  (cd "$work/packages" && arm64_apt apt-get -qq download "${sysroot_leaves[@]}")
  unpack_packages "$work/packages" "$work/result"
  rm "$work"/result/usr/lib/*/pkgconfig/sysprof{,-ui}-[0-9].pc
  # This is where dpkg-shlibdeps learns which package has a library.
  mkdir "$work/result/DEBIAN"
  for file in "$work"/packages/lib*.deb "$work"/packages/zlib*.deb; do
    dpkg-deb --ctrl-tarfile "$file" | tar -x -C "$work" --one-top-level="control/${file##*/}"
  done
  for file in shlibs symbols; do
    cat "$work"/control/*/"$file" >"$work/result/DEBIAN/$file"
  done
  # An absolute link would lead to this machine's own library.
  find "$work/result" -type l -lname '/*' | while read -r link; do
    ln -sfnr "$work/result$(readlink "$link")" "$link"
  done
}

# Prints the folder with arm64's headers and libraries.
arm64_sysroot() {
  cached "sysroot-arm64-$(key "$(sysroot_packages)" "${sysroot_leaves[@]}")" make_sysroot
}

# Sets sysroot, and cross_cc to the compiler's command line. It is clang, because Debian's gcc for
# arm64 cannot be installed beside gcc-multilib.
find_cross_compiler() {
  sysroot=$(arm64_sysroot)
  cross_cc=(clang --target=aarch64-linux-gnu "--sysroot=$sysroot")
}

# Prints meson's description of that compiler and its target.
cross_file() {
  cat <<END
[binaries]
c = [$(printf "'%s', " "${cross_cc[@]}")]
c_ld = 'lld'
ar = 'llvm-ar'
strip = 'llvm-strip'
pkgconfig = 'pkgconf'
exe_wrapper = ['qemu-aarch64', '-L', '$sysroot']

[properties]
sys_root = '$sysroot'
pkg_config_libdir = ['$sysroot/usr/lib/aarch64-linux-gnu/pkgconfig', '$sysroot/usr/share/pkgconfig']

[project options]
cxxabi = 'enabled'

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
END
}

# Sets up the build folder for arm64, and exports it as TACHO_BUILD.
configure_arm64() {
  local file
  install_packages build cross
  find_cross_compiler
  TACHO_BUILD=$(realpath -m "${TACHO_BUILD:-$root/build-arm64}")
  file=$TACHO_BUILD/arm64.ini
  if [[ -f $TACHO_BUILD/build.ninja && ! -f $file ]]; then
    die "$TACHO_BUILD was not set up for arm64; set TACHO_BUILD to a new folder"
  fi
  # meson reads the file only once, so another sysroot takes a new start.
  if [[ -f $file ]] && ! cross_file | cmp -s - "$file"; then
    rm -rf "$TACHO_BUILD"
  fi
  mkdir -p "$TACHO_BUILD"
  [[ -f $file ]] || cross_file >"$file"
  configure plain --cross-file "$file" -Dwerror=true
}
