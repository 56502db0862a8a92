// What the picker, the panel and the header share.

import { createElement as h, type ReactNode, useEffect, useRef, useState, useSyncExternalStore } from 'react'
import {
  type ScopePage,
  ScopePageRequestSchema,
  ScopePageSchema,
  WorkspaceRequestSchema,
  type WorkspaceView,
  WorkspaceViewSchema,
} from '../gen/toolkeeper/v1/plugin_wsl_pb.ts'
import { callBinary } from './binary.ts'
import type { Context } from './harness.ts'

/** The harness keeps this in step with its language setting. */
export function locale(): string {
  return document.documentElement.lang || navigator.language
}

/** What the binary says of the page, which a choice or another language changes. */
export class Page {
  readonly ctx: Context
  now?: ScopePage
  readonly #listeners = new Set<() => void>()

  constructor(ctx: Context) {
    this.ctx = ctx
  }

  readonly subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener)
    return () => this.#listeners.delete(listener)
  }

  async reload(): Promise<void> {
    this.now = await callBinary(this.ctx, ScopePageRequestSchema, { locale: locale() }, ScopePageSchema)
    for (const listener of this.#listeners) listener()
  }

  workspace(folder: string, choice = ''): Promise<WorkspaceView> {
    return callBinary(this.ctx, WorkspaceRequestSchema, { folder, choice, locale: locale() }, WorkspaceViewSchema)
  }

  async choose(folder: string, choice: 'distro' | 'host'): Promise<void> {
    await this.workspace(folder, choice)
    await this.reload()
  }
}

export function usePage(page: Page): ScopePage | undefined {
  return useSyncExternalStore(page.subscribe, () => page.now)
}

/** Says whether an action is under way, and keeps its failure to show. */
export function useAction(): { busy: boolean; failure: ReactNode; act(action: () => Promise<unknown>): void } {
  const [running, setRunning] = useState(0)
  const [failure, setFailure] = useState('')
  return {
    busy: running > 0,
    failure: failure && h('p', { role: 'alert', className: 'tk-fail' }, failure),
    act(action) {
      setRunning((count) => count + 1)
      setFailure('')
      action()
        .catch((error) => setFailure(error instanceof Error ? error.message : String(error)))
        .finally(() => setRunning((count) => count - 1))
    },
  }
}

export function button(label: ReactNode, onClick: () => void, more: { disabled?: boolean; className?: string } = {}): ReactNode {
  return h('button', { type: 'button', className: 'tk-button', onClick, ...more }, label)
}

export function Dialog({ title, onClose, children }: { title?: string; onClose(): void; children?: ReactNode }): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null)
  useEffect(() => dialog.current?.showModal(), [])
  return h('dialog', { ref: dialog, className: 'tk-dialog', 'aria-label': title, onClose }, h('h2', null, title), children)
}

export const styles = `
.tk-dialog { width: min(680px, 92vw); max-height: 84vh; box-sizing: border-box; padding: 20px 24px; font-size: 14px; line-height: 1.5;
  border: 1px solid var(--dsw-alias-border-l2); border-radius: 16px; background: var(--dsw-alias-bg-layer-2); color: var(--dsw-alias-label-primary) }
.tk-dialog[open] { display: flex; flex-direction: column; gap: 10px }
.tk-dialog::backdrop { background: var(--dsw-alias-bg-mask-1, #0006) }
.tk-dialog :is(h2, h3, p, ul, pre) { margin: 0; padding: 0; list-style: none; overflow-wrap: anywhere }
.tk-dialog h2 { font-size: 16px }
.tk-dialog h3 { font-size: 14px }
.tk-dialog input[type=text] { flex: 1; min-width: 0; padding: 5px 10px; font: inherit; color: inherit; background: none;
  border: 1px solid var(--dsw-alias-border-l3); border-radius: 8px }
.tk-dialog pre { padding: 6px 10px; white-space: pre-wrap; user-select: all; border-radius: 8px; background: var(--dsw-alias-interactive-bg-hover) }
.tk-dialog summary { cursor: pointer }
.tk-line { display: flex; flex-wrap: wrap; align-items: center; gap: 8px }
.tk-grow { flex: 1; min-width: 0; overflow-wrap: anywhere }
.tk-scroll { overflow: auto; min-height: 0 }
.tk-folders { height: 320px; overflow: auto }
.tk-button, .tk-plain { font: inherit; color: inherit; background: none; cursor: pointer; text-decoration: none }
.tk-button { padding: 4px 12px; white-space: nowrap; border: 1px solid var(--dsw-alias-border-l3); border-radius: 16px }
.tk-plain { padding: 4px 8px; text-align: left; border: 0; border-radius: 8px }
.tk-wide { display: flex; gap: 10px; align-items: center; width: 100% }
.tk-button:hover, .tk-plain:hover { background: var(--dsw-alias-interactive-bg-hover) }
.tk-button.tk-main { color: var(--dsw-alias-label-primary-inverted); background: var(--dsw-alias-label-primary) }
.tk-button:disabled, .tk-plain:disabled { opacity: .45; cursor: default }
.tk-card { display: grid; gap: 6px; margin-bottom: 10px; padding: 10px 14px; border: 1px solid var(--dsw-alias-border-l2); border-radius: 12px }
.tk-check { display: grid; grid-template-columns: 64px minmax(0, 1fr); gap: 8px; padding: 4px 0; white-space: pre-line }
.tk-note, .tk-skipped, .tk-info, .tk-unknown { color: var(--dsw-alias-label-tertiary) }
.tk-ok, .tk-ready { color: #1a9a52 }
.tk-warn { color: #c27b00 }
.tk-fail, .tk-blocked { color: var(--dsw-alias-state-error-primary) }
.tk-opener { padding: 8px 10px; font-size: 14px; color: var(--dsw-alias-label-primary) }
.tk-header { font-size: 12px; color: var(--dsw-alias-label-secondary) }
.tk-marker { padding: 1px 8px; white-space: nowrap; border: 1px solid currentColor; border-radius: 10px }
.tk-warning { box-sizing: border-box; width: 100%; max-width: 760px; margin: 0 auto 6px; padding: 8px 14px; font-size: 13px;
  color: var(--dsw-alias-label-primary); background: #c27b001a; border: 1px solid #c27b0066; border-radius: 12px }
`
