version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - exhaustive
    - misspell
    - unconvert
  settings:
    exhaustive:
      default-signifies-exhaustive: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  # Two runs on one machine should not refuse each other.
  allow-parallel-runners: true
