#!/usr/bin/env bash
# Packs the installation that `make deb` staged in BUILD-DIR/deb into a Debian package in BUILD-DIR.
#
#   deb.sh BUILD-DIR VERSION
#
# DEBFULLNAME and DEBEMAIL name the package's maintainer.
set -euo pipefail
umask 022

build=$(cd "$1" && pwd)
cd "$build/deb"
root=debian/pgtally
mkdir -p "$root/DEBIAN"
strip --remove-section=.comment "$root"/usr/bin/*
gzip -9n "$root"/usr/share/man/man1/*
cp "$root/usr/share/doc/pgtally/LICENSE" "$root/usr/share/doc/pgtally/copyright"

# dpkg-shlibdeps runs only beside a debian/control, though it needs nothing from it.
touch debian/control
depends=$(dpkg-shlibdeps -O "$root"/usr/bin/*)

(cd "$root" && find usr -type f -exec md5sum {} + >DEBIAN/md5sums)
cat >"$root/DEBIAN/control" <<CONTROL
Package: pgtally
Version: $2
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEBFULLNAME:-the pgtally contributors}${DEBEMAIL:+ <$DEBEMAIL>}
Installed-Size: $(du -sk "$root/usr" | cut -f 1)
Depends: ${depends#shlibs:Depends=}
Recommends: gnuplot-nox | gnuplot
Suggests: parallel
Section: database
Priority: optional
Description: benchmark PostgreSQL and compare latencies, tail included
 pgtally-run drives a workload as pgbench does and tallies every transaction.
 pgtally turns its output, or any pgbench log, into corrected summaries,
 charts and A/B verdicts.
CONTROL
dpkg-deb --root-owner-group --build "$root" "$build"
