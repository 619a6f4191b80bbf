#!/bin/sh
# The instant agents of package.py. The coder adds one function and its test.
cat >/dev/null
T=$LIZA_TASK_ID
case $LIZA_ROLE in
coder)
    liza write-checkpoint "$T" --intent "Sign letters" --validation-plan "Run the tests"
    printf 'def sign(text):\n    return text + " Yours"\n' >src/letters/signing.py
    printf 'from letters.signing import sign\n\n\ndef test_sign():\n    assert sign("Hi.") == "Hi. Yours"\n' \
        >tests/test_signing.py
    git add -A && git commit -qm "Sign letters"
    liza submit-for-review "$T" ;;
*reviewer)
    liza submit-verdict "$T" APPROVED ;;
*)
    liza write-checkpoint "$T" --intent Scan --validation-plan Look && liza submit-for-review "$T" ;;
esac
