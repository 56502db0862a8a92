# Every row is the same module, and they share one process. A row's id says what it is.
- insert:
    - { id: lsp, name: dsh-toolkeeper }
    - { id: ide-context, name: dsh-toolkeeper }
    - { id: mcp-apps, name: dsh-toolkeeper }
    - { id: wsl-shell, name: dsh-toolkeeper }
    - { id: wsl-fs, name: dsh-toolkeeper }
