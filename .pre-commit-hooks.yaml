- id: inctx-check
  name: inctx check
  description: Finds instructions that a coding agent never gets. It needs inctx on the path.
  entry: inctx check
  language: system
  pass_filenames: false
  always_run: true
