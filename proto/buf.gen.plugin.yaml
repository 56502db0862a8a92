# The shim's types. It needs only the files listed.
version: v2
clean: true
plugins:
  - local: [node, plugin/node_modules/@bufbuild/protoc-gen-es/bin/protoc-gen-es]
    out: plugin/src/gen
    opt: [target=ts, import_extension=ts, erasable_syntax=true]
inputs:
  - directory: proto
    paths:
      - proto/toolkeeper/v1/call.proto
      - proto/toolkeeper/v1/plugin.proto
      - proto/toolkeeper/v1/wire.proto
