- id: inctx-check
  name: inctx check
  description: Finds instructions that a coding agent never gets. It needs inctx on the path.
  entry: inctx check
  language: system
  pass_filenames: false
  always_run: true
- id: inctx-sync
  name: inctx sync --check
  description: Fails if a bridge is out of date with its source. It needs inctx on the path.
  entry: inctx sync --check
  language: system
  pass_filenames: false
  always_run: true
- id: inctx-guard
  name: inctx guard
  description: Runs the rules' guards over what the staged changes add. It needs inctx on the path.
  entry: inctx guard --staged
  language: system
  pass_filenames: false
  always_run: true
