# shellcheck shell=sh
# Written by `gitaudit install-hooks`; `gitaudit uninstall-hooks` restores what was here.
# Edits are lost at the next install: docs/hooks.md says where a hook of your own goes.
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

# lefthook writes its hooks again whenever its config changes, and moves ours to NAME.old.
reclaim_from_lefthook() {
    for name in pre-commit pre-merge-commit pre-push; do
        front=${0%/*}/$name kept=${0%/*}/../hooks.before-gitaudit/$name
        [ -e "$front.old" ] || continue
        grep -qs '^follows=kept' "$front.old" || continue
        grep -qs '^call_lefthook' "$front" || continue
        [ ! -e "$kept" ] || grep -qs '^call_lefthook' "$kept" || continue
        mkdir -p "${kept%/*}" && mv -f "$front" "$kept" && mv "$front.old" "$front"
    done
}

# Exits if the earlier hook refuses.
run_earlier() {
    status=0
    if find_earlier; then "$earlier" "$@" || status=$?; fi
    reclaim_from_lefthook
    [ $status = 0 ] || exit $status
}

# Runs the earlier hook, and keeps stdin in $input so that gitaudit gets all of it too.
share_input_with_earlier() {
    input=$(cat && echo .) || exit
    input=${input%.}
    printf %s "$input" 2>/dev/null | run_earlier "$@" || exit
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
