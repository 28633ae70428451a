version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - exhaustive
    - misspell
    - unconvert
  settings:
    # The layers of docs/architecture.md, from the bottom. Each rule lists all of kdev that its packages may import.
    depguard:
      rules:
        model:
          files: ["**/internal/model/*.go", "!$test"]
          list-mode: lax
          deny: [{ pkg: github.com/kdev-tools/kdev, desc: "see the layers in docs/architecture.md" }]
          allow:
            - github.com/kdev-tools/kdev/internal/sys/digest
            - github.com/kdev-tools/kdev/internal/sys/lazyregexp
            - github.com/kdev-tools/kdev/internal/sys/lists
        sys:
          files: ["**/internal/sys/**/*.go", "!$test"]
          list-mode: lax
          deny: [{ pkg: github.com/kdev-tools/kdev, desc: "see the layers in docs/architecture.md" }]
          allow:
            - github.com/kdev-tools/kdev/internal/sys
            - github.com/kdev-tools/kdev/internal/model
        lang:
          files: ["**/internal/lang/*.go", "**/internal/lang/**/*.go", "**/internal/gpubin/*.go", "!$test"]
          list-mode: lax
          deny: [{ pkg: github.com/kdev-tools/kdev, desc: "see the layers in docs/architecture.md" }]
          allow:
            - github.com/kdev-tools/kdev/internal/sys
            - github.com/kdev-tools/kdev/internal/model
            - github.com/kdev-tools/kdev/internal/lang
        toolchain:
          files: ["**/internal/toolchain/*.go", "**/internal/toolchain/**/*.go", "**/depgraph/*.go", "!**/toolchaintest/*.go", "!$test"]
          list-mode: lax
          deny: [{ pkg: github.com/kdev-tools/kdev, desc: "see the layers in docs/architecture.md" }]
          allow:
            - github.com/kdev-tools/kdev/internal/sys
            - github.com/kdev-tools/kdev/internal/model
            - github.com/kdev-tools/kdev/internal/lang
            - github.com/kdev-tools/kdev/internal/toolchain
            - github.com/kdev-tools/kdev/depgraph
            - github.com/kdev-tools/kdev/internal/build/cache
            - github.com/kdev-tools/kdev/internal/build/record
        families:
          files: ["**/internal/toolchain/*/*.go", "!**/families/*.go", "!$test"]
          deny:
            - { pkg: github.com/kdev-tools/kdev/internal/toolchain/clang, desc: &backend "take it as a toolchain.Backend" }
            - { pkg: github.com/kdev-tools/kdev/internal/toolchain/nvcc, desc: *backend }
        build:
          files: ["**/internal/build/**/*.go", "!$test"]
          list-mode: lax
          deny: [{ pkg: github.com/kdev-tools/kdev, desc: "see the layers in docs/architecture.md" }]
          allow:
            - github.com/kdev-tools/kdev/internal/sys
            - github.com/kdev-tools/kdev/internal/model
            - github.com/kdev-tools/kdev/internal/lang
            - github.com/kdev-tools/kdev/internal/toolchain
            - github.com/kdev-tools/kdev/internal/gpubin
            - github.com/kdev-tools/kdev/internal/build
            - github.com/kdev-tools/kdev/internal/project/config
        project:
          files: ["**/internal/project/*.go", "**/internal/project/**/*.go", "!$test"]
          list-mode: lax
          deny: [{ pkg: github.com/kdev-tools/kdev, desc: "see the layers in docs/architecture.md" }]
          allow:
            - github.com/kdev-tools/kdev/internal/sys
            - github.com/kdev-tools/kdev/internal/model
            - github.com/kdev-tools/kdev/internal/lang
            - github.com/kdev-tools/kdev/internal/toolchain
            - github.com/kdev-tools/kdev/internal/build
            - github.com/kdev-tools/kdev/internal/project
            - github.com/kdev-tools/kdev/depgraph
        ui:
          files: ["**/ui/*.go", "**/internal/view/*.go", "!$test"]
          list-mode: lax
          deny: [{ pkg: github.com/kdev-tools/kdev, desc: "see the layers in docs/architecture.md" }]
          allow:
            - github.com/kdev-tools/kdev/internal/model
            - github.com/kdev-tools/kdev/internal/view
            - github.com/kdev-tools/kdev/internal/sys/lazyregexp
            - github.com/kdev-tools/kdev/internal/sys/lists
            - github.com/kdev-tools/kdev/internal/gpubin
            - github.com/kdev-tools/kdev/internal/lang
        lsp:
          files: ["**/internal/lsp/*.go", "!$test"]
          list-mode: lax
          deny: [{ pkg: github.com/kdev-tools/kdev, desc: "it only translates; questions belong in internal/query" }]
          allow:
            - github.com/kdev-tools/kdev/internal/sys
            - github.com/kdev-tools/kdev/internal/model
            - github.com/kdev-tools/kdev/internal/view
            - github.com/kdev-tools/kdev/internal/workspace
        web:
          files: ["**/web/*.go", "!$test"]
          list-mode: lax
          deny: [{ pkg: github.com/kdev-tools/kdev, desc: "it is transport and access; questions belong in internal/query" }]
          allow:
            - github.com/kdev-tools/kdev/internal/sys
            - github.com/kdev-tools/kdev/internal/model
            - github.com/kdev-tools/kdev/internal/view
            - github.com/kdev-tools/kdev/internal/query
            - github.com/kdev-tools/kdev/rebuild
            - github.com/kdev-tools/kdev/ui
        rebuild:
          files: ["**/rebuild/*.go", "!$test"]
          list-mode: lax
          deny: [{ pkg: github.com/kdev-tools/kdev, desc: "it only decides; a Builder or a Source in internal/sources does the work" }]
          allow:
            - github.com/kdev-tools/kdev/internal/sys
            - github.com/kdev-tools/kdev/internal/model
            - github.com/kdev-tools/kdev/internal/gpubin
            - github.com/kdev-tools/kdev/internal/build
            - github.com/kdev-tools/kdev/internal/project$
            - github.com/kdev-tools/kdev/internal/workspace
        below-explain:
          files: ["**/internal/workspace/*.go", "**/internal/launcher/*.go", "!$test"]
          deny:
            - { pkg: github.com/kdev-tools/kdev/internal/explain, desc: "hand its work in through an interface" }
            - { pkg: github.com/kdev-tools/kdev/internal/query, desc: "queries sit above the loop" }
            - { pkg: github.com/kdev-tools/kdev/web, desc: "transport sits above everything" }
        explain:
          files: ["**/internal/explain/**/*.go", "!$test"]
          deny:
            - { pkg: github.com/kdev-tools/kdev/internal/launcher, desc: "they meet only in the cache folder" }
            - { pkg: github.com/kdev-tools/kdev/web, desc: "transport sits above everything" }
    exhaustive:
      default-signifies-exhaustive: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  # Two runs on one machine should not refuse each other.
  allow-parallel-runners: true
