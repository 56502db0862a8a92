# The shim's types. It needs only the files listed, and what they import.
version: v2
clean: true
plugins:
  - local: [node, plugin/node_modules/@bufbuild/protoc-gen-es/bin/protoc-gen-es]
    out: plugin/src/gen
    opt: [target=ts, import_extension=ts, erasable_syntax=true]
    include_imports: true
inputs:
  - directory: proto
    paths:
      - proto/toolkeeper/v1/call.proto
      - proto/toolkeeper/v1/plugin.proto
      - proto/toolkeeper/v1/plugin_apps.proto
      - proto/toolkeeper/v1/plugin_doctor.proto
      - proto/toolkeeper/v1/plugin_ide.proto
      - proto/toolkeeper/v1/plugin_wsl.proto
      - proto/toolkeeper/v1/scope.proto
      - proto/toolkeeper/v1/scope_files.proto
      - proto/toolkeeper/v1/wire.proto
