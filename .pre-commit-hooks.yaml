- id: liza-check
  name: liza check
  description: Judge the branch that is being pushed by Liza's gates.
  # The pushed branch need not be the one that is checked out. The last word is the shell's $0; `args` follow it.
  entry: sh -c 'exec liza check "${PRE_COMMIT_LOCAL_BRANCH:-HEAD}" "$@"' liza
  language: python
  stages: [pre-push]
  pass_filenames: false
  always_run: true
  minimum_pre_commit_version: "3.2.0"
