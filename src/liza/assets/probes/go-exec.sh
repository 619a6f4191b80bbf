#!/bin/sh
# Go starts each test program through this (`-exec`), in the folder of its package.
# It leaves a folder for each, with `package`, `verbose` (the output), `code` and perhaps `plain`.
scratch=${0%/*}

# Neither a test, nor a `go` that it starts, sees that GOFLAGS was changed.
if [ -e "$scratch/go-flags" ]; then
    GOFLAGS=$(cat "$scratch/go-flags")
else
    unset GOFLAGS
fi

case $1 in
    *.test) ;;
    *) exec "$@" ;; # `go run` comes here too.
esac
program=$1
shift

report=$(mktemp -d "$scratch/go-report.XXXXXX") || exit
package=$(pwd -P)
printf %s "$package" >"$report/package"

# Our options come first, so that the command's own win.
if [ -d "$scratch/go-only" ]; then
    wanted="$scratch/go-only$package/.pattern"
    [ -e "$wanted" ] || exit 0
    set -- "-test.run=$(cat "$wanted")" "$@"
fi

if [ -e "$scratch/go-failfast" ]; then
    set -- -test.failfast "$@"
fi

case " $* " in
    *" -test.v"*) typed_verbose=yes ;;
    *) typed_verbose= ;;
esac

"$program" -test.v=true "$@" >>"$report/verbose" 2>&1
code=$?

if [ -n "$typed_verbose" ]; then
    cat "$report/verbose"
elif grep -qsE 'testing\.Verbose\(|"-?test\.v["=]' ./*.go; then
    # Only a verbose run names what passed. This package can tell one, so a run as typed decides what failed.
    "$program" "$@" >>"$report/plain" 2>&1
    code=$?
    cat "$report/plain"
else
    grep -avE '^(=== [A-Z]+ | *--- (PASS|SKIP): )' "$report/verbose"
fi
echo "$code" >"$report/code"
exit "$code"
