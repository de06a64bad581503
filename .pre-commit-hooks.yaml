- id: ruleproof
  name: ruleproof
  description: Check the game's rules against its contracts.
  entry: ruleproof check
  language: python
  # One changed rule or table can break any contract, so they are all checked, once.
  pass_filenames: false
  require_serial: true
  files: (?i)\.(py|toml|csv|tsv|jsonc?|ya?ml|xls[xm]|[cm]?[jt]sx?|cs|rs|gd|lua|[ch](pp)?|cc|go|java|kt|swift)$
