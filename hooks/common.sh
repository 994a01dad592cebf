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
        folder=$(git config --type=path --get-all core.hooksPath | sed '/gitaudit-hooks$/d' | tail -n 1)
        folder=${folder:-${0%/*}/../hooks}
        earlier=$folder/$hook
        ;;
    *) return 1 ;;
    esac
    [ -f "$earlier" ] && [ -x "$earlier" ]
}

# Becomes the earlier hook. Git must give it its own folder as core.hooksPath, or it would not find
# its neighbours. The include keeps that setting from any other repository that the hook enters.
exec_earlier() {
    if [ "$follows" = hooksPath ]; then
        file=$(CDPATH='' cd -- "${0%/*}" && pwd)/earlier.config
        [ "$(git config --file "$file" core.hooksPath)" = "$folder" ] ||
            git config --file "$file" core.hooksPath "$folder"
        here=$(git rev-parse --absolute-git-dir | sed 's/[][*?\]/\\&/g')
        count=${GIT_CONFIG_COUNT:-0}
        export "GIT_CONFIG_KEY_$count=includeIf.gitdir:$here.path" "GIT_CONFIG_VALUE_$count=$file"
        export GIT_CONFIG_COUNT=$((count + 1))
    fi
    exec "$earlier" "$@"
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
    if find_earlier; then (exec_earlier "$@") || status=$?; fi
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
