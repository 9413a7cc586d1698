#!/bin/sh
# Adds the Cubelens in this folder to your applications menu.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
menu="${XDG_DATA_HOME:-$HOME/.local/share}/applications"
mkdir -p "$menu"
{
    grep -v -e '^Exec=' -e '^Icon=' "$here/cubelens.desktop"
    printf 'Exec="%s/cubelens" %%F\nIcon=%s/cubelens.svg\n' "$here" "$here"
} >"$menu/cubelens.desktop"
echo "Wrote $menu/cubelens.desktop"
