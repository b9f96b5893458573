# From the repository's root: buf generate --template proto/buf.gen.yaml
version: v2
plugins:
  - local: [go, -C, .ci/tools, tool, protoc-gen-go]
    out: proto
    opt: paths=source_relative
  - local: [go, -C, .ci/tools, tool, protoc-gen-go-grpc]
    out: proto
    opt: paths=source_relative
