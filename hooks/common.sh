# shellcheck shell=sh
# Written by `gitaudit install-hooks`; `gitaudit uninstall-hooks` restores what was here.
hook=@HOOK@
python=@PYTHON@
package=@PACKAGE@
prefix=@PREFIX@
follows=@FOLLOWS@

# Sets $earlier to the hook that git would run without gitaudit; fails if there is none.
find_earlier() {
    case $follows in
    kept) earlier=${0%/*}/../hooks.before-gitaudit/$hook ;;
    hooksPath)
        earlier=$(git config --type=path --get-all core.hooksPath | sed '/gitaudit-hooks$/d' | tail -n 1)
        earlier=${earlier:-${0%/*}/../hooks}/$hook
        ;;
    *) return 1 ;;
    esac
    [ -f "$earlier" ] && [ -x "$earlier" ]
}

# Runs the earlier hook, and keeps stdin in $input so that gitaudit gets all of it too.
share_input_with_earlier() {
    input=$(cat && echo .) || exit
    input=${input%.}
    if find_earlier; then printf %s "$input" | "$earlier" "$@" || exit; fi
}

refuse_as_moved() {
    printf '%s%s\n' >&2 \
        "$prefix" "gitaudit: the $hook hook cannot run: $1 is gone or unreadable" \
        "$prefix" "hint: Install gitaudit again, then run \`gitaudit install-hooks\` in $PWD."
    exit 1
}

# -E and -P keep PYTHONPATH and the repository's own files off the import path.
judge() {
    [ -x "$python" ] || refuse_as_moved "$python"
    "$python" -E -P -m gitaudit.cli.hook "$hook" "$@" && return
    status=$?
    [ -d "$package" ] || refuse_as_moved "$package"
    return $status
}
