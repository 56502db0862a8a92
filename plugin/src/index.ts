// The module behind every row of the plugin. A row only adds its config to the
// set that the one process is given; that process decides all the rest.

import { Binary, deadline, type Row } from './binary.ts'
import { onPatches, rowId, skippedConfig } from './compat.ts'
import type { Context } from './harness.ts'
import { mount } from './mount.ts'
import { messageOf } from './wire.ts'
import { optedIn } from './wsl-scopes.ts'

export const name = 'toolkeeper'

/** The harness edits a row by disposing of it and applying it again, which must stop nothing. */
const reapplyMs = 250
/** The first request should have the tools, but a slow disk must not hold up the boot for long. */
const bootPatienceMs = 3000

/** The other rows only add to these, and need no process once all of these are disabled. */
const mainRows = ['lsp', 'ide-context', 'mcp-apps', 'wsl-shell', 'wsl-fs']

class Rows {
  readonly #root: Context
  readonly #rows = new Map<string, Row>()
  #running?: { binary: Binary; dispose(): Promise<void> }

  constructor(root: Context) {
    this.#root = root
  }

  async add(ctx: Context, config: unknown): Promise<void> {
    const ownJson = JSON.stringify(config ?? null)
    const row = { id: rowId(ctx), configJson: skippedConfig(ctx) ?? ownJson }
    onPatches(ctx, (patches) => {
      const configJson = skippedConfig(ctx, patches) ?? ownJson
      if (configJson === row.configJson) return
      row.configJson = configJson
      this.#configure()
    })
    ctx.effect(() => () => setTimeout(() => this.#remove(row).catch(complain), reapplyMs).unref())
    this.#rows.set(row.id, row)
    if (!this.#running && this.#wanted()) this.#start()
    this.#configure()
    await this.#running?.binary.settled(deadline(bootPatienceMs)).catch(() => {})
  }

  #wanted(): boolean {
    return mainRows.some((id) => this.#rows.has(id))
  }

  #configure(): void {
    if ((this.#rows.get('session-scopes')?.configJson ?? 'null') === 'null') optedIn.delete(this.#root)
    else optedIn.add(this.#root)
    this.#running?.binary.configure([...this.#rows.values()])
  }

  // It is mounted on the root, so that no row's end takes it from the others.
  #start(): void {
    const binary = new Binary()
    const fiber = this.#root.inject(['tools', 'subprocess'], (ctx) => mount(ctx, binary))
    this.#running = { binary, dispose: () => fiber.dispose() }
  }

  async #remove(row: Row): Promise<void> {
    const running = this.#running
    if (this.#rows.get(row.id) !== row) return
    this.#rows.delete(row.id)
    if (this.#wanted()) return this.#configure()
    this.#running = undefined
    await running?.dispose()
  }
}

const harnesses = new WeakMap<Context, Rows>()

function complain(error: unknown): void {
  console.error(`dsh-toolkeeper: ${messageOf(error)}`)
}

/** Never throws, since that would fail the harness's boot. */
export async function apply(ctx: Context, config: unknown): Promise<void> {
  try {
    const rows = harnesses.get(ctx.root) ?? new Rows(ctx.root)
    harnesses.set(ctx.root, rows)
    await rows.add(ctx, config)
  } catch (error) {
    complain(error)
  }
}
