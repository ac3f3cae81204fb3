#!/usr/bin/env bash
# Makes a repository of the working tree as it is now, with nothing that has been built. Usage: snapshot.sh SOURCE COPY
set -euo pipefail
mkdir "$2"
cp -r "$1"/{.gitignore,CMakeLists.txt,CHANGELOG.md,LICENSE,README.md,makefile,pyproject.toml} "$2"
cp -r "$1"/{bench,cmake,docs,examples,include,kernels,scripts,src} "$2"
git -C "$2" init -q -b main
git -C "$2" add .
git -C "$2" -c user.name=test -c user.email=test@localhost commit -q -m snapshot
