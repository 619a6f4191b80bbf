# Runs Maven, and fails if its tests did. Maven itself was told to ignore them, so that every module is tested.
output=$(mktemp "$(dirname "$0")/maven-output.XXXXXX") || exit
{
    "$@" 2>&1
    echo $? >"$output.code"
} | tee "$output"
code=$(cat "$output.code") || exit
if [ "$code" = 0 ] && grep -Eq '^[^ ]*(ERROR[^ ]* )?(Please refer to|See) .* for the individual test results' "$output"; then
    exit 1
fi
exit "$code"
