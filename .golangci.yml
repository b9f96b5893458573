version: "2"
linters:
  default: standard
  enable:
    - errorlint
    - misspell
    - revive
    - unconvert
    - unparam
  settings:
    misspell:
      locale: UK
      ignore-rules: [analyze, canceled, color, factorize, initialize, marshaling, normalized, serialize]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable:
    - gofmt
