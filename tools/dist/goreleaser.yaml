# Run through `make dist`, which sets KDEV_VERSION and DIST_ARCHS, and publishes nothing.
version: 2
project_name: kdev
snapshot:
  version_template: "{{ .Env.KDEV_VERSION }}"

builds:
  - &build
    id: amd64
    goarch: [amd64]
    skip: '{{ not (contains .Env.DIST_ARCHS "amd64") }}'
    main: ./cmd/kdev
    goos: [linux]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.stampedVersion=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    hooks:
      post: tools/dist/wheel {{ .Path }} {{ .Arch }} {{ .Version }}
  - <<: *build
    id: arm64
    goarch: [arm64]
    skip: '{{ not (contains .Env.DIST_ARCHS "arm64") }}'

archives:
  - wrap_in_directory: true
    files: [README.md, CHANGELOG.md, docs]

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: The kdev authors
    description: A dev server for GPU kernels
    section: devel
    dependencies: [libc6]
    recommends: [gcc, git]
    contents:
      - { src: README.md, dst: /usr/share/doc/kdev/README.md }
      - { src: CHANGELOG.md, dst: /usr/share/doc/kdev/CHANGELOG.md }
      - { src: docs, dst: /usr/share/doc/kdev/docs, type: tree }

checksum:
  name_template: checksums.txt
  extra_files: [{ glob: dist/*.whl }]
